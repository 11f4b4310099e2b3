{% extends "docx/part.xml" %}
{% block root %}settings{% endblock %}
{% block content %}
<w:footnotePr><w:footnote w:id="-1"/><w:footnote w:id="0"/></w:footnotePr>
<w:compat><w:compatSetting w:name="compatibilityMode" w:uri="http://schemas.microsoft.com/office/word" w:val="15"/></w:compat>
{% endblock %}
