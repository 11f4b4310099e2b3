{% extends "docx/part.xml" %}
{% block root %}hdr{% endblock %}
{% block content %}
<w:p><w:pPr><w:pStyle w:val="Header"/></w:pPr>
<w:r><w:t xml:space="preserve">{% if book.author %}{{ book.author }} / {% endif %}{{ book.display_title|upper }} / </w:t></w:r>
<w:fldSimple w:instr="PAGE"><w:r><w:t>1</w:t></w:r></w:fldSimple></w:p>
{% endblock %}
