from streamlit.testing.v1 import AppTest

from components.server import start
from components.shell import viewing
from harness.quizzes import add
from ktmodels.services.server import Server


def _page():
    from components.shell.text import show_error
    from components.widgets.pickers import course_if_any
    from ktmodels.errors import UserError

    try:
        course_if_any().runs.train_now()
    except UserError as error:
        show_error(error)


def test_an_error_has_the_course_s_name_as_the_picker_shows_it(workspace, monkeypatch):
    add(workspace, "student,name\ns1,Maria López", course="Tutoring Maria")
    monkeypatch.setattr(start, "is_guarded", lambda: True)
    monkeypatch.setattr(viewing, "_server", lambda: Server(workspace))
    page = AppTest.from_function(_page, default_timeout=60)
    assert "Tutoring Maria" in page.run().error[0].value
    page.session_state["selection"] = {"names": "hidden"}
    assert "Tutoring \\[student\\]" in page.run().error[0].value
