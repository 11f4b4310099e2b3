<?xml version="1.0" encoding="UTF-8" standalone="yes"?>
<Relationships xmlns="http://schemas.openxmlformats.org/package/2006/relationships">
{% for id, type, target in relationships %}
<Relationship Id="{{ id }}" Type="http://schemas.openxmlformats.org/{{ 'package/2006/relationships/metadata' if type == 'core-properties' else 'officeDocument/2006/relationships' }}/{{ type }}" Target="{{ target }}"{% if type == "hyperlink" %} TargetMode="External"{% endif %}/>
{% endfor %}
</Relationships>
