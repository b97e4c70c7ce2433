#pragma once

#include <string_view>

namespace lanewise::explanation {

/// The style sheet of `explain --html`.
constexpr std::string_view kStyle = R"css(
:root {
  color-scheme: light dark;
  --paper: light-dark(#ffffff, #14171c);
  --bar: light-dark(#f2f4f7, #1d222a);
  --rule: light-dark(#d3d8e0, #333b47);
  --ink: light-dark(#1c2430, #dbe1ea);
  --faint: light-dark(#5d6878, #93a0b2);
  --linked: light-dark(#ffeaa0, #4a3f14);
  --related: light-dark(#fff9e2, #282618);
  --blue: light-dark(#0b5cc4, #7db5ff);
  --green: light-dark(#116b36, #6fd394);
  --orange: light-dark(#9c4a00, #f5b06a);
  --purple: light-dark(#7a35b8, #cfa3f7);
  --red: light-dark(#b3261e, #ff9b93);
}
* { box-sizing: border-box; }
body {
  display: flex; flex-direction: column; height: 100dvh; margin: 0;
  background: var(--paper); color: var(--ink); font: 13px/1.45 system-ui, sans-serif;
}
header, footer {
  display: flex; flex-wrap: wrap; align-items: center; gap: 4px 18px; padding: 7px 14px; background: var(--bar);
}
footer { border-top: 1px solid var(--rule); color: var(--faint); font-size: 12px; }
h1 { margin: 0; font-size: 14px; }
select { max-width: 60vw; font: inherit; }
kbd { margin-right: 2px; padding: 0 4px; border: 1px solid var(--rule); border-radius: 3px; font: inherit; }
.far { margin-left: auto; }

main { flex: 1; min-height: 0; overflow: auto; }
article { display: grid; grid-template: minmax(0, 36%) minmax(0, 1fr) / 33fr 38fr 29fr; height: 100%; }
article[hidden] { display: none; }
section, aside { display: flex; flex-direction: column; min-width: 0; min-height: 0; }
section + section, aside + aside { border-left: 1px solid var(--rule); }
h2 {
  display: flex; justify-content: space-between; gap: 12px; margin: 0; padding: 5px 14px; white-space: nowrap;
  border-block: 1px solid var(--rule); background: var(--bar); font-size: 12px;
}
h2 span { overflow: hidden; text-overflow: ellipsis; }
output { color: var(--faint); font-weight: normal; }
section:focus-within h2 { box-shadow: inset 0 -2px var(--blue); color: var(--blue); }
.scroller { flex: 1; overflow: auto; outline: none; }
body:has(#overview:not(:checked)) aside { display: none; }
body:has(#overview:not(:checked)) article { grid-template-rows: none; grid-auto-rows: minmax(0, 1fr); }
@media (max-width: 900px) {
  article { grid-template: repeat(3, auto) repeat(3, 70dvh) / 100%; height: auto; }
  body:has(#overview:not(:checked)) article { height: 100%; }
  footer { display: none; }
}

aside > div { flex: 1; padding: 6px 14px; overflow: auto; }
aside p { margin: 4px 0; }
aside small { display: block; color: var(--faint); font-size: 12px; }
aside button {
  display: block; width: 100%; padding: 3px 0; border: 0; background: none; color: inherit; font: inherit;
  text-align: left; cursor: pointer;
}
aside button:hover { background: var(--related); }
meter { width: 48px; }
.advice { padding-left: 8px; border-left: 2px solid; color: var(--orange); }
.roofline > div { display: flex; flex-direction: column; }
.roofline svg { flex: 0 1 auto; width: 100%; height: auto; min-height: 0; }
.roofline text { font-size: 17px; }
.schedule code { white-space: pre; font: 12px/1.5 ui-monospace, Menlo, Consolas, monospace; }

/* A row has its number in the gutter, and a stripe in the colour of its source line. */
.rows { position: relative; padding: 6px 0; font: 12.5px/1.5 ui-monospace, Menlo, Consolas, monospace; }
.rows > div { position: relative; min-height: 1.5em; padding: 0 8px 0 8ch; cursor: default; }
.rows > div::before {
  position: absolute; inset: 0 auto 0 0; width: 7ch; padding-right: 1ch; box-sizing: border-box;
  border-right: 4px solid var(--stripe, transparent); color: var(--faint); text-align: right; content: "";
}
.source .rows > div::before { content: attr(data-source); }
.cpp .rows > div::before { content: attr(data-cpp); }
.assembly .rows { width: max-content; min-width: 100%; }
.assembly .rows > div { padding-left: 2ch; }
.assembly .rows > div::before { width: 0; padding: 0; }
.rows > .related { background: var(--related); }
.rows > .linked { background: var(--linked); }
.rows > .pinned { outline: 2px solid var(--blue); outline-offset: -2px; }

/* A long line wraps, and goes on further in than it began. */
code {
  display: block; padding-left: calc(var(--indent, 0ch) + 4ch); text-indent: calc(-4ch - var(--indent, 0ch));
  font: inherit; white-space: pre-wrap; overflow-wrap: anywhere; tab-size: 4;
}
.assembly code { white-space: pre; }
.comment { color: var(--faint); }
.keyword { color: var(--purple); }
.type { color: var(--blue); }
.number { color: var(--orange); }
.string { color: var(--green); }

.note {
  margin: 0 0 0 calc(var(--indent, 0ch) + 2ch); padding: 1px 8px; border-left: 2px solid;
  color: var(--faint); font: 12px/1.4 system-ui, sans-serif; overflow-wrap: anywhere;
}
.rows > div:has(.note) { padding-bottom: 3px; }
.note small { display: block; color: var(--faint); font-size: inherit; font-weight: normal; }
.note.vector { color: var(--green); font-weight: 600; }
.note.scalar { color: var(--orange); font-weight: 600; }
.note.per-lane { color: var(--orange); }
.note.check { color: var(--red); }
.note.pass { color: var(--blue); }
body:has(#remarks:not(:checked)) .note { display: none; }
)css";

}  // namespace lanewise::explanation
