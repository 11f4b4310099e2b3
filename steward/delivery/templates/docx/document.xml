{% extends "docx/part.xml" %}
{% block root %}document{% endblock %}
{% block content %}
{% macro paragraph(style, text) %}<w:p><w:pPr><w:pStyle w:val="{{ style }}"/></w:pPr><w:r><w:t xml:space="preserve">{{ text }}</w:t></w:r></w:p>{% endmacro %}
<w:body>
{{ paragraph("WordCount", book.labels.word_count|replace("{}", word_count)) }}
{{ paragraph("Title", book.display_title) }}
{{ paragraph("Author", book.author) if book.author else "" }}
{{ paragraph("Centered", book.labels.provisional) if book.provisional else "" }}
{{ body|safe }}
{% if book.credits %}{{ paragraph("Heading1", book.labels.sources) }}{% endif %}
{% for credit in book.credits %}
{{ paragraph("Bibliography", [credit.title, credit.url]|select|join(". ")) }}
{% for fields in credit.labels %}{{ paragraph("Quote", fields|join(" · ")) }}{% endfor %}
{% endfor %}
{# US Letter or A4, with margins of one inch. The title page has no header and is page 0. #}
<w:sectPr><w:headerReference w:type="default" r:id="header"/><w:footnotePr><w:numFmt w:val="decimal"/></w:footnotePr>
{% if is_letter %}<w:pgSz w:w="12240" w:h="15840"/>{% else %}<w:pgSz w:w="11906" w:h="16838"/>{% endif +%}
<w:pgMar w:top="1440" w:right="1440" w:bottom="1440" w:left="1440" w:header="720" w:footer="720" w:gutter="0"/>
<w:pgNumType w:start="0"/><w:titlePg/>{% if book.direction == "rtl" %}<w:bidi/>{% endif %}</w:sectPr>
</w:body>
{% endblock %}
