{% extends "docx/part.xml" %}
{% block root %}numbering{% endblock %}
{% block content %}
{# Each list has its own definition, so that it has its own start and indent. #}
{% for start, depth in lists %}
<w:abstractNum w:abstractNumId="{{ loop.index }}"><w:lvl w:ilvl="0"><w:start w:val="{{ 1 if start is none else start }}"/>
<w:numFmt w:val="{{ 'bullet' if start is none else 'decimal' }}"/><w:lvlText w:val="{{ '•' if start is none else '%1.' }}"/>
<w:pPr><w:ind w:left="{{ 720 * depth }}" w:hanging="360"/></w:pPr></w:lvl></w:abstractNum>
{% endfor %}
{% for _ in lists %}
<w:num w:numId="{{ loop.index }}"><w:abstractNumId w:val="{{ loop.index }}"/></w:num>
{% endfor %}
{% endblock %}
