// Files of the build folder, as arrays of {address, size} for embedded.cpp.

.macro blobs name, files:vararg
  .section .data.rel.ro, "aw"
  .balign 8
  .globl \name
  .hidden \name
\name:
  .irp file, \files
    .quad 1f, 2f - 1f
    .pushsection .rodata
    .balign 16
1:  .incbin "\file"
2:  .byte 0
    .popsection
  .endr
.endm

blobs lanewise_embedded_headers, v2.pch, v3.pch, v4.pch
blobs lanewise_embedded_instances, v2-instances.bc, v3-instances.bc, v4-instances.bc
blobs lanewise_embedded_math, v2-math.bc, v3-math.bc, v4-math.bc
blobs lanewise_embedded_identity, identity.txt

.section .note.GNU-stack, "", @progbits
