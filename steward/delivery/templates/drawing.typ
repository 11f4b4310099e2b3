// One SVG drawing on a page of its own size, for conversion to PNG.
#set page(width: auto, height: auto, margin: 0pt, fill: white)
#let source = bytes(sys.inputs.svg)
#context {
  let size = measure(image(source, format: "svg"))
  let scale = calc.min(1, float(sys.inputs.width) * 1in / size.width, 8in / size.height)
  image(source, format: "svg", width: size.width * scale)
}
