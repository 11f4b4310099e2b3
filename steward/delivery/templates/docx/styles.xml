{% extends "docx/part.xml" %}
{% block root %}styles{% endblock %}
{% block content %}
{% macro style(id, name, paragraph="", run="", next=none) %}
<w:style w:type="paragraph" w:styleId="{{ id }}"><w:name w:val="{{ name }}"/><w:basedOn w:val="Normal"/>{% if next %}<w:next w:val="{{ next }}"/>{% endif %}<w:qFormat/><w:pPr>{{ paragraph|safe }}</w:pPr><w:rPr>{{ run|safe }}</w:rPr></w:style>
{%- endmacro %}
{% set centered, single_spaced = '<w:jc w:val="center"/>', '<w:spacing w:after="120" w:line="240" w:lineRule="auto"/>' %}
{% set monospace = '<w:rFonts w:ascii="Courier New" w:hAnsi="Courier New" w:cs="Courier New"/>' %}
{# Standard manuscript format: 12 points, double-spaced, ragged right, with a half-inch indent. #}
<w:docDefaults><w:rPrDefault><w:rPr><w:rFonts w:ascii="Times New Roman" w:hAnsi="Times New Roman" w:cs="Times New Roman"/><w:sz w:val="24"/><w:szCs w:val="24"/>
{% if book.language %}<w:lang w:val="{{ book.language }}" w:eastAsia="{{ book.language }}" w:bidi="{{ book.language }}"/>{% endif %}</w:rPr></w:rPrDefault></w:docDefaults>
<w:style w:type="paragraph" w:default="1" w:styleId="Normal"><w:name w:val="Normal"/><w:qFormat/>
<w:pPr><w:widowControl/>{% if book.direction == "rtl" %}<w:bidi/>{% endif %}<w:spacing w:after="0" w:line="480" w:lineRule="auto"/></w:pPr>
<w:rPr><w:rFonts w:ascii="Times New Roman" w:hAnsi="Times New Roman"/><w:sz w:val="24"/></w:rPr></w:style>
{{ style("BodyText", "Body Text", '<w:ind w:firstLine="720"/>') }}
{{ style("WordCount", "Word Count", '<w:jc w:val="right"/>') }}
{{ style("Title", "Title", '<w:spacing w:before="4320"/>' ~ centered, '<w:caps/>') }}
{{ style("Author", "Author", centered) }}
{% for level in range(1, 10) %}
{% set position = '<w:pageBreakBefore/><w:spacing w:before="2880" w:after="480"/>' if level <= page_heading_level else '<w:spacing w:before="240"/>' %}
{{ style("Heading" ~ level, "heading " ~ level, '<w:keepNext/>' ~ position ~ centered ~ '<w:outlineLvl w:val="' ~ (level - 1) ~ '"/>', '<w:b/>' if level <= page_heading_level else '<w:i/>', "BodyText") }}
{% endfor %}
{{ style("SceneBreak", "Scene Break", '<w:keepNext/>' ~ centered, next="BodyText") }}
{{ style("Centered", "Centered", centered) }}
{{ style("Figure", "Figure", '<w:spacing w:before="240" w:after="240" w:line="240" w:lineRule="auto"/>' ~ centered) }}
{{ style("Quote", "Quote", '<w:ind w:left="720" w:right="720"/>') }}
{{ style("Verse", "Verse", '<w:spacing w:before="240" w:after="240"/><w:ind w:left="1080"/>') }}
{{ style("ListParagraph", "List Paragraph", '<w:ind w:left="720"/>') }}
{{ style("Code", "Code", single_spaced ~ '<w:ind w:left="720"/>', monospace ~ '<w:sz w:val="20"/>') }}
{{ style("TableText", "Table Text", single_spaced) }}
{{ style("Bibliography", "Bibliography", '<w:ind w:left="720" w:hanging="720"/>') }}
{{ style("FootnoteText", "footnote text", single_spaced, '<w:sz w:val="20"/>') }}
{{ style("Header", "header", single_spaced ~ '<w:jc w:val="right"/>') }}
<w:style w:type="character" w:styleId="FootnoteReference"><w:name w:val="footnote reference"/><w:rPr><w:vertAlign w:val="superscript"/></w:rPr></w:style>
<w:style w:type="character" w:styleId="Hyperlink"><w:name w:val="Hyperlink"/><w:rPr><w:u w:val="single"/></w:rPr></w:style>
<w:style w:type="character" w:styleId="InlineCode"><w:name w:val="Inline Code"/><w:rPr>{{ monospace|safe }}</w:rPr></w:style>
<w:style w:type="table" w:styleId="TableGrid"><w:name w:val="Table Grid"/><w:tblPr><w:tblBorders>
{% for side in ["top", "left", "bottom", "right", "insideH", "insideV"] %}<w:{{ side }} w:val="single" w:sz="4"/>{% endfor %}
</w:tblBorders><w:tblCellMar><w:left w:w="108" w:type="dxa"/><w:right w:w="108" w:type="dxa"/></w:tblCellMar></w:tblPr></w:style>
{% endblock %}
