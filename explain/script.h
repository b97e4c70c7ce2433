#pragma once

#include <string_view>

namespace lanewise::explanation {

/// The script of `explain --html`. It builds nodes from text, and never parses markup.
constexpr std::string_view kScript = R"js(
"use strict";

// ---- Syntax colours ----

const anyOf = (words) => `\\b(?:${words.replaceAll(" ", "|")})\\b`;
const TYPES = "bool [iuf](?:8|16|32|64) bf16 f8e4m3 f8e5m2";
const grammar = (comment, keyword, type) => new RegExp(
  `(?<string>"(?:[^"\\\\]|\\\\.)*")|(?<comment>${comment}.*)|(?<keyword>${keyword})|(?<type>${type})|` +
  `(?<number>(?<![\\w.])\\d[\\w.]*(?:(?<=[eE])[-+]\\d+f?)?)`, "g");
const GRAMMARS = {
  source: grammar("#", anyOf("kernel size in out inout for if else local check fold var order while"), anyOf(TYPES)),
  cpp: grammar("//", anyOf("auto const constexpr continue else extern for if namespace return static static_cast"),
               anyOf(`${TYPES} Vec Mask Status void`)),
  assembly: grammar("(?:# |//)", "^  [\\w.]+", "^\\S+:|\\.L[\\w.]+"),
};

function colour(row, language) {
  const code = row.firstChild;
  const text = code.textContent;
  const parts = [];
  let done = 0;
  for (const match of text.matchAll(GRAMMARS[language])) {
    const span = document.createElement("span");
    span.className = Object.keys(match.groups).find((name) => match.groups[name] !== undefined);
    span.textContent = match[0];
    parts.push(text.slice(done, match.index), span);
    done = match.index + match[0].length;
  }
  code.textContent = "";
  for (const part of [...parts, text.slice(done)]) code.append(part);
  const indent = text.match(/^[ \t]*/)[0].replaceAll("\t", "    ").length;
  row.style.setProperty("--indent", `${Math.min(indent, 24)}ch`);
}

// ---- One listing ----

class Pane {
  constructor(section, id) {
    this.language = section.className;
    this.scroller = section.querySelector(".scroller");
    this.status = section.querySelector("output");
    this.rows = [...section.querySelector(".rows").children];
    this.linked = [];
    this.related = [];
    this.rows.forEach((row, index) => {
      row.id = `${id}-${this.language}-${index}`;
      row.setAttribute("role", "option");
      colour(row, this.language);
    });
  }

  // Rows of the same line as `chosen` are linked; other rows of its source line are related.
  mark(chosen) {
    for (const row of [...this.linked, ...this.related]) row.classList.remove("linked", "related");
    const { source, cpp } = chosen?.dataset ?? {};
    const byCpp = cpp && this.language !== "source";
    this.related = source ? this.rows.filter((row) => row.dataset.source === source) : [];
    this.linked = byCpp ? this.rows.filter((row) => row.dataset.cpp === cpp) : this.related;
    for (const row of this.related) row.classList.add("related");
    for (const row of this.linked) row.classList.add("linked");
    const count = this.linked.length;
    const unit = this.language === "assembly" ? "instruction" : "line";
    if (!source) this.status.value = "";
    else if (this.language === "source") this.status.value = `line ${source}`;
    else this.status.value = `${count || "no"} ${unit}${count === 1 ? "" : "s"}`;
  }

  get marked() {
    return this.linked.length > 0 ? this.linked : this.related;
  }

  shows(row) {
    const top = row.offsetTop - this.scroller.scrollTop;
    return top >= 0 && top + row.firstChild.offsetHeight <= this.scroller.clientHeight;
  }

  // Scrolls to the screenful with the most marked rows, which is usually the main loop.
  reveal() {
    const rows = this.marked;
    const height = this.scroller.clientHeight;
    let best = [0, 0];
    for (let first = 0, last = 0; last < rows.length; ++last) {
      while (rows[last].offsetTop - rows[first].offsetTop > 0.85 * height) ++first;
      if (last - first > best[1] - best[0]) best = [first, last];
    }
    if (rows.length === 0 || rows.filter((row) => this.shows(row)).length > best[1] - best[0]) return;
    const [top, bottom] = best.map((index) => rows[index].offsetTop);
    this.scroller.scrollTop = (top + bottom + rows[best[1]].firstChild.offsetHeight - height) / 2;
  }

  // The row that the keyboard starts from.
  entry() {
    return this.marked.find((row) => this.shows(row)) ?? this.marked[0] ?? this.rows.find((row) => this.shows(row));
  }

  // The start of the next run of marked rows, in a direction and around the ends.
  nextPart(row, direction) {
    const starts = this.marked.filter((each) => !each.previousElementSibling?.classList.contains("linked"));
    if (direction < 0) starts.reverse();
    return starts.find((each) => (each.offsetTop - row.offsetTop) * direction > 0) ?? starts[0] ?? row;
  }
}

// ---- The three listings of a kernel ----

class View {
  constructor(article, id) {
    this.panes = [...article.querySelectorAll("section")].map((section) => new Pane(section, id));
    this.chosen = null;  // The row whose counterparts are marked.
    this.pinned = null;  // The row with the keyboard's cursor. While there is one, pointing changes nothing.
    this.paintStripes();
    for (const pane of this.panes) {
      const rowOf = (event) => event.target.closest(".rows > div");
      pane.scroller.addEventListener("mousemove", (event) => {
        if (!this.pinned && rowOf(event)) this.choose(pane, rowOf(event));
      });
      pane.scroller.addEventListener("click", (event) => {
        const row = rowOf(event) === this.pinned ? null : rowOf(event);
        this.pin(pane, row);
        if (row) this.choose(pane, row);
      });
      pane.scroller.addEventListener("keydown", (event) => this.press(pane, event));
    }
    const hotLoops = [...article.querySelectorAll(".hot button")];
    for (const button of hotLoops) button.addEventListener("click", () => this.showLoop(button.dataset));
    if (hotLoops.length > 0) this.showLoop(hotLoops[0].dataset);
  }

  // Marks a loop of the C++, and brings it to the top of each pane. Pointing elsewhere ends that.
  showLoop(loop) {
    const [source, cpp, assembly] = this.panes;
    const row = cpp.rows[loop.cpp - 1];
    this.pin(cpp, null);
    this.choose(cpp, row);
    cpp.scroller.scrollTop = row.offsetTop - 40;
    source.reveal();
    const label = assembly.rows.find((each) => each.textContent.startsWith(`${loop.label}:`));
    if (label) assembly.scroller.scrollTop = label.offsetTop - 6;
  }

  paintStripes() {
    const GOLDEN_ANGLE = 137.5;
    const withCode = new Set(this.panes[1].rows.map((row) => row.dataset.source));
    for (const row of this.panes.flatMap((pane) => pane.rows)) {
      const line = row.dataset.source;
      if (line && withCode.has(line)) row.style.setProperty("--stripe", `hsl(${line * GOLDEN_ANGLE} 55% 58%)`);
    }
  }

  choose(from, row) {
    if (row === this.chosen) return;
    this.chosen = row;
    for (const pane of this.panes) pane.mark(row);
    for (const pane of this.panes) if (pane !== from) pane.reveal();
  }

  pin(pane, row) {
    this.pinned?.classList.remove("pinned");
    this.pinned?.removeAttribute("aria-selected");
    for (const each of this.panes) each.scroller.removeAttribute("aria-activedescendant");
    this.pinned = row;
    if (!row) return;
    row.classList.add("pinned");
    row.setAttribute("aria-selected", "true");
    pane.scroller.setAttribute("aria-activedescendant", row.id);
    pane.scroller.focus();
    if (!pane.shows(row)) pane.scroller.scrollTop = row.offsetTop - pane.scroller.clientHeight / 2;
  }

  press(pane, event) {
    if (event.ctrlKey || event.metaKey || event.altKey || event.shiftKey) return;
    const here = pane.rows.includes(this.pinned) ? this.pinned : null;
    const goTo = (index) => {
      const row = pane.rows[Math.max(0, Math.min(index, pane.rows.length - 1))];
      this.pin(pane, row);
      this.choose(pane, row);
    };
    const step = (count) => goTo(here ? pane.rows.indexOf(here) + count : pane.rows.indexOf(pane.entry()));
    // Going to another pane or part keeps the marks, so that one line can be followed through all three.
    const cross = (direction) => {
      const other = this.panes[this.panes.indexOf(pane) + direction];
      if (other) this.pin(other, other.entry());
    };
    const skip = (direction) => this.pin(pane, here ? pane.nextPart(here, direction) : pane.entry());
    const page = Math.floor(pane.scroller.clientHeight / 20);
    const action = {
      ArrowDown: () => step(1),
      ArrowUp: () => step(-1),
      PageDown: () => step(page),
      PageUp: () => step(-page),
      Home: () => goTo(0),
      End: () => goTo(Infinity),
      ArrowRight: () => cross(1),
      ArrowLeft: () => cross(-1),
      Enter: () => step(0),
      n: () => skip(1),
      p: () => skip(-1),
      Escape: () => {
        this.pin(pane, null);
        this.choose(pane, null);
      },
    }[event.key];
    if (!action) return;
    event.preventDefault();
    action();
  }
}

// ---- The page ----

const articles = [...document.querySelectorAll("article")];
const views = [];
const kernels = document.getElementById("kernel");
const themes = document.getElementById("theme");

function showKernel() {
  const index = kernels.selectedIndex;
  articles.forEach((article, each) => (article.hidden = each !== index));
  if (index >= 0) views[index] ??= new View(articles[index], `k${index}`);
}

function showTheme() {
  document.documentElement.style.colorScheme = themes.value === "auto" ? "" : themes.value;
}

kernels.addEventListener("change", showKernel);
themes.addEventListener("change", showTheme);
window.addEventListener("pageshow", () => [showKernel(), showTheme()]);
showKernel();
views[kernels.selectedIndex]?.panes[0].scroller.focus();
)js";

}  // namespace lanewise::explanation
