// The print edition. All text comes from the JSON input, and is never evaluated.
#let book = json(bytes(sys.inputs.book))
#let (page-width, page-height) = book.trim.slice(0, 2).map(inches => inches * 1in)
#let font-size = book.trim.at(2) * 1pt
#let leading = 0.68em
#let margin = (inside: page-width * 0.145, outside: page-width * 0.115, top: page-height * 0.1, bottom: page-height * 0.1)
#let text-height = page-height - margin.top - margin.bottom
#let text-width = page-width - margin.inside - margin.outside
#let is-cjk = book.language in ("zh", "ja", "ko")
// Typst uses any installed font for a character that these lack.
#let cjk-fonts = (
  ja: ("Noto Serif CJK JP", "Hiragino Mincho ProN", "Yu Mincho", "IPAMincho"),
  zh: ("Noto Serif CJK SC", "Songti SC", "SimSun"),
  ko: ("Noto Serif CJK KR", "AppleMyungjo", "Batang"),
)
// Typst's own fallback misses some symbols of this bundled font, such as the box of a task list.
#let symbol-font = (name: "DejaVu Sans Mono", covers: regex("[\u{2190}-\u{2BFF}]"))
// An em space in verse is an indent. Typst would drop it at the start of a line.
#let indent-mark = "\u{2003}"

#set document(title: book.title, author: if book.author == none { () } else { book.author })
#set page(width: page-width, height: page-height, margin: margin, binding: if book.direction == "rtl" { right } else { left })
#set text(
  font: ("Libertinus Serif", ..cjk-fonts.at(book.language, default: cjk-fonts.values().flatten()), symbol-font),
  size: font-size, number-type: "old-style",
  lang: book.language, region: book.region, dir: if book.direction == "rtl" { rtl } else { ltr },
  costs: (hyphenation: 100%, widow: 100%, orphan: 100%),
)
#set par(
  justify: true, leading: if is-cjk { 0.9em } else { leading }, spacing: if is-cjk { 0.9em } else { leading },
  first-line-indent: (amount: if book.language == "zh" { 2em } else if is-cjk { 1em } else { 1.3em }, all: is-cjk),
)
#set footnote.entry(separator: line(length: 22%, stroke: 0.4pt), indent: 0em, gap: 0.55em)
#set table(stroke: none, inset: (x: 0.5em, y: 0.4em))
#set list(indent: 0.6em)
#set enum(indent: 0.4em)
#show footnote.entry: set par(leading: 0.55em, spacing: 0.55em)
// A family's italic or bold face may lack a glyph that its regular face has.
#show: body => book.fallback.characters.fold(body, (body, character) => {
  show character: set text(font: book.fallback.families, style: "normal", weight: "regular")
  body
})
#show raw: set text(size: 0.92em)
#show heading: set text(size: font-size, weight: "regular", hyphenate: false)
#show heading: set align(center)
#show heading: set par(justify: false)

#let inset-block(body, ..options) = block(above: 1.35em, below: 1.35em, width: 100%, ..options, body)
#let ragged(body) = {
  set par(justify: false, first-line-indent: 0em)
  set text(hyphenate: false)
  body
}
#let small-capitals(body) = text(tracking: if book.direction == "rtl" { 0em } else { 0.06em }, smallcaps(body))
// A title that needs several lines has lines of similar length.
#let display-title(body, size: 1.55em) = text(size: size, number-type: "lining", context {
  let width = measure(body).width
  let line-count = calc.ceil(width / text-width)
  if line-count < 2 { body } else { box(width: calc.min(text-width, width / line-count + 2.5 * text.size), body) }
})

// An image has its natural size, reduced to fit the text area.
#let fit-image(values) = layout(area => {
  let options = if values.at("alt", default: "") == "" { (:) } else { (alt: values.alt) }
  let size = measure(image(values.src))
  image(values.src, width: size.width * calc.min(1, area.width / size.width, 0.92 * text-height / size.height), ..options)
})

#let inline-styles = (
  em: emph, strong: strong, s: strike, u: underline, sup: super, sub: sub, span: body => body,
  mark: highlight.with(fill: luma(222)),
)

#let render(node, section: none) = {
  if type(node) == str { return node }
  let (tag, values, children) = node
  let render-all(nodes) = nodes.map(render.with(section: section)).join(default: [])
  if tag == "p" and values == (:) { return par(render-all(children)) }
  if tag in inline-styles { return inline-styles.at(tag)(render-all(children)) }
  let has-tag(child, name) = type(child) == array and child.at(0) == name

  if tag == "p" and values.align == "verse" {
    // Each line is a paragraph, so that a line that is too long continues with a hanging indent.
    let lines = ((),)
    for child in children { if has-tag(child, "br") { lines.push(()) } else { lines.last().push(child) } }
    let is-short = lines.len() <= 4
    inset-block(inset: (x: 1.3em), breakable: not is-short, ragged(for line in lines {
      let is-indented = line != () and type(line.first()) == str and line.first().starts-with(indent-mark)
      if is-indented { line.first() = line.first().trim(indent-mark, at: start) }
      par(hanging-indent: 2.6em, { if is-indented { h(1.3em) }; render-all(line) })
    }))
  } else if tag == "p" and values.align == "figure" {
    // A tall image floats, so that text fills the page before it.
    let body = ragged(render-all(children))
    context if measure(body, width: text-width).height > 0.5 * text-height and section.block-count > 3 {
      place(bottom + center, float: true, clearance: 1.6em, block(width: 100%, body))
    } else {
      inset-block(align(center, body), breakable: children.len() > 1)
    }
  } else if tag == "p" {
    inset-block(align(center, ragged(render-all(children))))
  } else if tag == "br" {
    linebreak()
  } else if tag == "hr" {
    inset-block(align(center, move(dy: 0.25em, (("*",) * 3).join(h(1.2em)))), sticky: true)
  } else if tag == "h" {
    let body = render-all(children)
    let is-title = values.rank == 2 and section.has-title
    let styled = if is-title { display-title(body, size: if section.is-part { 1.9em } else { 1.55em }) }
      else if values.rank <= 3 { text(size: 1.1em, emph(body)) } else { small-capitals(body) }
    show heading: set block(above: 1.9em, below: if is-title { 2.6em } else { 1.1em })
    [#heading(level: section.depth + values.rank - 1, bookmarked: false, styled)#label(values.id)]
  } else if tag == "blockquote" {
    let is-verse = children.all(child => child.at(1).at("align", default: none) == "verse")
    inset-block(inset: (x: if is-verse { 0.6em } else { 1.5em }), text(size: font-size * 0.95, render-all(children)))
  } else if tag == "aside" {
    inset-block(text(size: 0.85em, render-all(children)))
  } else if tag in ("ul", "ol") {
    let items = children.map(item => {
      set par(first-line-indent: 0em)
      render-all(item.at(2))
    })
    block(above: 1em, below: 1em, if tag == "ul" { list(..items) } else { enum(start: values.start, ..items) })
  } else if tag == "table" {
    let sides = (left: left, center: center, right: right)
    let rows = children.map(row => row.at(2).map(cell => table.cell(
      align: sides.at(cell.at(1).align, default: start), render-all(cell.at(2)),
    )))
    let rule = table.hline(stroke: 0.5pt)
    inset-block(align(center, text(size: 0.88em, {
      set par(justify: false)
      table(columns: rows.first().len(), rule, table.header(..rows.first(), rule), ..rows.slice(1).flatten(), rule)
    })))
  } else if tag == "pre" {
    inset-block(ragged(raw(children.first(), block: true)))
  } else if tag == "code" {
    if children.all(child => type(child) == str) { raw(children.join(default: "")) } else { render-all(children) }
  } else if tag == "img" {
    box(fit-image(values))
  } else if tag == "a" {
    link(if values.href.starts-with("#") { label(values.href.slice(1)) } else { values.href }, render-all(children))
  } else if tag == "noteref" {
    // The first paragraph of a note follows its number on the same line.
    let body = if children != () and children.first().slice(0, 2) == ("p", (:)) {
      h(0.25em) + render-all(children.first().at(2)) + render-all(children.slice(1))
    } else { render-all(children) }
    if values.is_first { footnote(numbering: _ => str(values.number), body) } else { super(str(values.number)) }
  } else if tag == "ruby" {
    let base = ()
    for child in children {
      if not has-tag(child, "rt") { base.push(child); continue }
      let annotation = text(size: 0.5em, render-all(child.at(2)))
      context {
        // An annotation may overhang its base by half a character in all.
        let (base-text, width) = (render-all(base), measure(annotation).width)
        box(width: calc.max(measure(base-text).width + 0.1pt, width - text.size / 2), {
          place(top + center, dy: -0.62em, box(width: width + 1pt, annotation))
          align(center, base-text)
        })
      }
      base = ()
    }
    render-all(base)
  } else {
    render-all(children)
  }
}

// A blank left-hand page has no running head and no page number.
#let start-recto() = {
  set page(header: none, footer: none)
  pagebreak(weak: true, to: "odd")
}

#let page-number() = text(size: 0.85em, counter(page).display())

// The pages of one section. Its first page has the page number at the foot, and the others have a running head.
#let section-pages(id, title, depth: 0, is-part: false, body) = {
  let is-opening() = here().page() == locate(label(id)).page()
  start-recto()
  set page(
    header: context if not is-opening() {
      let is-recto = calc.odd(here().page())
      let running-head = if is-recto { title } else if book.author == none { book.title } else { book.author }
      let characters = running-head.clusters()
      let limit = int(text-width / font-size * if is-cjk { 0.9 } else { 1.7 })
      if characters.len() > limit {
        running-head = characters.slice(0, limit).join().replace(regex("[\\s,:;]+\\S{0,15}$"), "") + "…"
      }
      grid(
        columns: (2em, 1fr, 2em), align: (start + bottom, center + bottom, end + bottom),
        if not is-recto { page-number() }, text(size: 0.85em, small-capitals(running-head)), if is-recto { page-number() },
      )
    },
    footer: context if is-opening() and not is-part { align(center, page-number()) },
  )
  if id == book.sections.first().id { counter(page).update(1) }
  // This heading is the bookmark and the target of the contents. Its text is redacted, and it is not printed.
  {
    show heading: none
    [#heading(level: depth + 1, bookmarked: true, title)#label(id)]
  }
  v(text-height * if is-part { 0.28 } else { 0.16 })
  body
}

#let back-matter-title(title) = block(width: 100%, below: 2.4em, align(center, display-title(title)))

#align(center, ragged({
  v(text-height * 0.22)
  block({ set par(leading: 0.5em); display-title(book.title, size: 2.3em) })
  v(1.2em)
  line(length: 3em, stroke: 0.5pt)
  v(1.6em)
  if book.author != none { par(text(size: 1.25em, small-capitals(book.author))) }
  if book.provisional { v(1fr); par(emph(book.labels.provisional)) }
}))

#if book.sections.len() > 1 {
  start-recto()
  v(text-height * 0.1)
  back-matter-title(book.labels.contents)
  let credits = if book.credits == () { () } else { ((id: "book.sources", label: book.labels.sources, depth: 0, is-part: false),) }
  ragged(for entry in book.sections + credits {
    let target = label(entry.id)
    block(above: if entry.is-part { 1.5em } else { 0.85em }, sticky: entry.is-part, breakable: false, link(target, grid(
      columns: (entry.depth * 1.2em, 1fr, 2.6em), align: (start, start, end + bottom),
      [], par(hanging-indent: 1.2em, if entry.is-part { small-capitals(entry.label) } else { entry.label }),
      context str(counter(page).at(target).first()),
    )))
  })
}

#for section in book.sections {
  section-pages(section.id, section.label, depth: section.depth, is-part: section.is-part, {
    let summary = (..section, blocks: none, block-count: section.blocks.len())
    for node in section.blocks { render(node, section: summary) }
  })
}

#if book.credits != () {
  section-pages("book.sources", book.labels.sources, {
    back-matter-title(book.labels.sources)
    ragged(text(size: 0.92em, for (title, url, ..labels) in book.credits {
      block(below: 1em, {
        par(hanging-indent: 1.3em, { title; if url != none { linebreak(); text(size: 0.9em, link(url)) } })
        for fields in labels { pad(x: 1.3em, text(size: 0.9em, fields.join(" · "))) }
      })
    }))
  })
}
