"""The template filter for the state of an import job's question."""

from django import template

from comordo.workflows.imports import get_question_state

register = template.Library()
register.filter("question_state", get_question_state)
