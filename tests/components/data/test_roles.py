from streamlit.testing.v1 import AppTest

from components.server import start
from components.shell import viewing
from harness.quizzes import add, now
from ktmodels.access.roles import TEACHER
from ktmodels.services.account import Account
from ktmodels.services.server import Server
from tests.conftest import CHECKOUT


def test_a_role_is_given_for_a_class_whose_name_is_hidden(workspace, monkeypatch):
    add(workspace, "student,name,class\ns1,Maria López,Maria\ns2,Ines Varga,7A", course="Tutoring Maria")
    course, account = now(workspace, "Tutoring Maria").course.key, Account(workspace)
    account.grant(["first@example.org"], TEACHER, course, ["Maria"])
    monkeypatch.setattr(start, "is_guarded", lambda: True)
    monkeypatch.setattr(viewing, "_server", lambda: Server(workspace))
    page = AppTest.from_file(CHECKOUT / "pages" / "people.py", default_timeout=60)
    page.session_state["selection"] = {"names": "hidden"}

    page.run().selectbox("role_course").set_value(course).run()
    assert page.selectbox("role_course").options == ["Tutoring [student]"]
    assert set(page.multiselect[0].options) == {"7A", "[student]"}
    page.text_input[0].set_value("second@example.org")
    page.multiselect[0].select("[student]").run()
    next(button for button in page.button if button.label == "Give this role").click().run()
    assert account.grants()["class"].tolist() == ["Maria", "Maria"]
    assert "Maria" not in page.dataframe[0].value.to_csv()
