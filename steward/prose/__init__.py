"""Story text as a syntax tree. The quotation scan and every delivered format read the same tree."""
