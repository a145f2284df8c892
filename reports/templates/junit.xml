<?xml version="1.0" encoding="UTF-8"?>
{% macro count(cases, element) %}{{ cases | selectattr("element", "eq", element) | list | length }}{% endmacro %}
<testsuites name="mcpassay">
{% for suite in suites %}
  <testsuite name="{{ suite.name }}" tests="{{ suite.cases | length }}" failures="{{ count(suite.cases, "failure") }}" errors="{{ count(suite.cases, "error") }}" skipped="{{ count(suite.cases, "skipped") }}" time="0">
  {% if suite.properties %}
    <properties>
    {% for name, value in suite.properties %}
      <property name="{{ name }}" value="{{ value }}"/>
    {% endfor %}
    </properties>
  {% endif %}
  {% for case in suite.cases %}
    <testcase name="{{ case.name }}" classname="{{ case.class }}" time="0">
    {% if case.element == "skipped" %}
      <skipped message="{{ case.message }}"/>
    {% elif case.element %}
      <{{ case.element }} type="{{ case.kind }}" message="{{ case.message }}">
      {% for line in case.lines %}
{{ line }}
      {% endfor %}
      </{{ case.element }}>
    {% endif %}
    {% if case.lines and case.element != "failure" %}
      <system-out>
{{ case.kind | upper }}
      {% for line in case.lines %}
{{ line }}
      {% endfor %}
      </system-out>
    {% endif %}
    </testcase>
  {% endfor %}
  </testsuite>
{% endfor %}
</testsuites>
