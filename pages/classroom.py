import streamlit as st

from components.shell import text
from components.teach import attention, briefings, level_setting
from components.teach.briefings import briefing_of, offer_tagging
from components.teach.class_tabs import show_changes, show_classes, show_groups, show_over_time
from components.teach.class_view import show_class
from components.widgets import pickers
from ktmodels.insights.teaching.class_comparison import has_several_classes

text.heading("Class", "Who needs help with what, and what should come next?")
gateway = pickers.course_with_answers()
run = pickers.mastery_run(gateway)

students, at = pickers.students_of_class(gateway), pickers.moment(gateway)
briefing = briefing_of(gateway, run, students, at)
offer_tagging(gateway)
short_list = attention.room_for_short_list()
with st.container(key="beside_tabs", horizontal=True, width="content", gap="xsmall"):
    level_setting.show_setting(gateway)
    briefings.class_buttons(gateway, briefing)

names = ["Heat map", "All alerts", "Small groups", "What changed", "Over time"]
if has_several_classes(briefing.work):
    classes, *tabs = st.tabs(["Classes", *names], key="classes_tab", on_change="rerun")
    if classes.open:
        with classes:
            show_classes(gateway, briefing)
else:
    tabs = list(st.tabs(names, key="class_tab", on_change="rerun"))
heat_map, alerts, groups, changes, over_time = tabs
if heat_map.open:
    with heat_map:
        show_class(gateway, briefing)
# Worked out while the browser draws the heat map.
attention.show_short_list(gateway, briefing, short_list)
if alerts.open:
    with alerts:
        attention.show_all(gateway, briefing.alerts)
if groups.open:
    with groups:
        show_groups(gateway, briefing)
if changes.open:
    with changes:
        show_changes(gateway, briefing)
if over_time.open:
    with over_time:
        show_over_time(gateway, briefing)
