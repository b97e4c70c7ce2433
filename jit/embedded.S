// Files of the build folder, as {address, size} for embedded.cpp. STEMS names each ISA's files, in the order of `kIsas`.

.macro blob file
  .quad 1f, 2f - 1f
  .pushsection .rodata
  .balign 16
1:  .incbin "\file"
2:  .byte 0
  .popsection
.endm

.macro array name
  .section .data.rel.ro, "aw"
  .balign 8
  .globl \name
  .hidden \name
\name:
.endm

array lanewise_embedded_preludes
.irp stem, STEMS
  .ifc \stem, none
    .fill 6, 8, 0
  .else
    blob \stem\().pch
    blob \stem\()-instances.bc
    blob \stem\()-math.bc
  .endif
.endr

array lanewise_embedded_identity
blob identity.txt

.section .note.GNU-stack, "", %progbits
