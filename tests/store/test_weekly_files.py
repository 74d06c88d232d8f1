import pytest

from harness.quizzes import add, now
from ktmodels.data.readers import Source
from ktmodels.data.spreadsheet import to_csv
from ktmodels.errors import AmbiguityError, UserError
from ktmodels.services.account import Account
from ktmodels.services.data import read_upload
from ktmodels.store.answers import StoredFile
from ktmodels.store.editing import merge_students, read_merges, undo_merge
from ktmodels.store.logs import stored_course
from ktmodels.store.undoing import list_imports, undo_import

pytestmark = pytest.mark.slow

MOODLE = (
    "Surname,First name,Email address,State,Started on,Completed,Time taken,Grade/2.00,Q. 1 /1.00,Q. 2 /1.00"
)


def moodle(day, *marks):
    rows = (
        f"{n},Student,s{n}@example.org,Finished,{day} March 2026  9:0{n} AM,{day} March 2026  9:2{n} AM,"
        f"20 mins,{int(pair[0]) + int(pair[1])}.00,{pair[0]}.00,{pair[1]}.00"
        for n, pair in enumerate(marks)
    )
    return "\n".join([MOODLE, *rows])


def sheet(*marks, group="7B"):
    rows = (f"Student {'ABCDEF'[n]},{group},{','.join(three)}" for n, three in enumerate(marks))
    return "\n".join(["Name,Class,Q1,Q2,Q3", "Max marks,,1,1,1", *rows])


def size(workspace):
    answers = now(workspace).answers()
    return len(answers), answers["question"].nunique(), answers["student"].nunique()


def test_q1_of_two_quizzes_is_two_questions_and_the_same_file_adds_nothing(workspace):
    add(workspace, moodle(2, "10", "11"), name="week1.csv")
    add(workspace, moodle(9, "10", "11"), name="week2.csv")
    add(workspace, moodle(9, "10", "11"), name="week2.csv")
    assert size(workspace) == (8, 4, 2)


def test_a_longer_regraded_export_under_another_name_updates_its_quiz(workspace):
    add(workspace, moodle(2, "10", "11"), name="week1.csv")
    (receipt,) = add(workspace, moodle(2, "11", "11", "00"), name="final marks.csv")
    assert "2 new, 1 updated, 3 already here" in receipt.summary
    assert size(workspace) == (6, 2, 3)
    assert len(now(workspace).log.questions) == 2


@pytest.mark.parametrize(("reply", "questions"), [("new", 2), ("another-quiz", 4)])
def test_other_results_under_a_known_name_are_asked_about(workspace, reply, questions):
    add(workspace, moodle(2, "10", "11"), name="grades.csv")
    with pytest.raises(AmbiguityError, match="already have results"):
        add(workspace, moodle(9, "01", "11"), name="grades.csv")
    add(workspace, moodle(9, "01", "11"), name="grades.csv", repeats=reply)
    add(workspace, moodle(9, "01", "11", "00"), name="grades.csv")
    assert size(workspace) == (10, questions, 3)


def test_an_undated_copy_is_asked_about_and_another_weeks_sheet_is_not(workspace):
    add(workspace, sheet("101", "011", "000"), name="week1.csv")
    add(workspace, sheet("010", "111", "100"), name="week2.csv")
    with pytest.raises(AmbiguityError, match="nearly the same results"):
        add(workspace, sheet("101", "011", "000", "111"), name="week 1 final.csv")
    add(workspace, sheet("101", "011", "000", "111"), name="week 1 final.csv", repeats="regrade")
    assert size(workspace) == (21, 6, 4)


def test_a_name_in_another_class_is_never_merged_silently(workspace):
    add(workspace, sheet("101", "011"), name="week1.csv")
    with pytest.raises(AmbiguityError, match="another class"):
        add(workspace, sheet("010", "100", group="7C"), name="week1.csv")
    add(workspace, sheet("010", "100", group="7C"), name="week1.csv", namesakes="different")
    add(workspace, sheet("111", "001", group="7C"), name="week2.csv")
    assert size(workspace) == (18, 6, 4)


def marks(workspace):
    return "".join(map(str, now(workspace).answers().query("student == 'Student A'")["correct"]))


def named(*names, result="1,0"):
    return "\n".join(["Name,Q1,Q2", *(f"{name},{result}" for name in names)])


def merge(workspace, merged, kept):
    keys = now(workspace).roster.set_index("id")["key"]
    merge_students(workspace, now(workspace).course.key, merged=keys[merged], kept=keys[kept])


def test_a_regrade_finds_its_quiz_among_several_of_one_file_name(workspace):
    add(workspace, sheet("101", "011"), name="quiz.csv")
    add(workspace, sheet("010", "100"), name="quiz.csv", repeats="another-quiz")
    add(workspace, sheet("011", "100"), name="quiz.csv", repeats="regrade")
    assert marks(workspace) == "101011"


@pytest.mark.parametrize(("regraded", "expected"), [("011", "101011"), ("111", "111010")])
def test_a_regrade_finds_its_sitting(workspace, regraded, expected):
    add(workspace, sheet("101", "011"), name="quiz.csv")
    add(workspace, sheet("010", "100"), name="quiz.csv", repeats="new")
    add(workspace, sheet(regraded, "100" if regraded == "011" else "011"), name="quiz.csv", repeats="regrade")
    assert marks(workspace) == expected


def test_a_longer_export_is_known_after_an_earlier_sitting_is_undone(workspace):
    add(workspace, sheet("101"), name="quiz.csv")
    add(workspace, sheet("010"), name="quiz.csv", repeats="new")
    course = now(workspace).course.key
    undo_import(workspace, course, list_imports(workspace, course)["key"].iloc[-1])
    add(workspace, sheet("010", "111"), name="quiz.csv")
    assert size(workspace) == (6, 3, 2)


def test_nearly_the_same_results_under_one_name_can_be_another_quiz(workspace):
    add(workspace, sheet("111", "111", "111", "110"), name="quiz.csv")
    with pytest.raises(AmbiguityError) as asked:
        add(workspace, sheet(*["111"] * 4), name="quiz.csv")
    assert "another-quiz" in asked.value.choices
    add(workspace, sheet(*["111"] * 4), name="quiz.csv", repeats="another-quiz")
    assert size(workspace) == (24, 6, 4)


def test_another_class_joins_a_quiz_only_if_it_has_the_same_questions(workspace):
    add(workspace, named("A", "B"), name="quiz.csv")
    add(workspace, named("C"), name="quiz.csv")
    with pytest.raises(AmbiguityError, match="other students"):
        add(workspace, "Name,Q1,Q2,Q3\nD,1,0,1", name="quiz.csv")
    add(workspace, "Name,Q1,Q2,Q3\nD,1,0,1", name="quiz.csv", repeats="another-quiz")
    assert size(workspace) == (9, 5, 4)


def test_two_quizzes_of_one_lesson_stay_two(workspace):
    paper = "Name,Date,Q1,Q2\nA,2026-03-02 09:00,{}\nB,2026-03-02 09:00,1,1"
    add(workspace, paper.format("1,0"), name="paper 1.csv")
    add(workspace, paper.format("0,1"), name="paper 2.csv")
    assert size(workspace) == (8, 4, 2)


@pytest.mark.parametrize("dated_first", [True, False])
def test_a_regrade_that_gained_or_lost_its_dates_adds_nothing(workspace, dated_first):
    files = [named("Student A", result="0,0"), "Name,Date,Q1,Q2\nStudent A,2026-03-02,1,0"]
    add(workspace, files[dated_first], name="quiz.csv")
    add(workspace, files[not dated_first], name="quiz.csv", repeats="regrade")
    assert marks(workspace) == ("00" if dated_first else "10")


def test_a_reply_is_only_for_the_files_that_raise_the_question(workspace):
    first, second = "student,question,correct\ns1,q1,1\ns1,q2,1", "student,question,correct\ns1,q1,0"
    add(workspace, first)
    add(workspace, first, second, repeats="new")
    assert size(workspace) == (3, 2, 1)
    assert len(list_imports(workspace, now(workspace).course.key)) == 2


def test_a_changed_mark_in_a_gradebook_is_a_regrade(workspace):
    gradebook = "Student,ID,Essay (7101),Test (7102)\nPoints Possible,,2,2\nStudent A,501,{},2"
    add(workspace, gradebook.format(1), name="monday.csv")
    add(workspace, gradebook.format(2).replace("Essay", "Long essay"), name="friday.csv")
    assert now(workspace).answers()["correct"].tolist() == [1, 1]


def test_an_inferred_maximum_does_not_lower_a_known_one(workspace):
    add(workspace, named("A", result="3,1"), name="quiz.csv")
    add(workspace, named("Student A", result="2,1"), name="quiz.csv")
    assert marks(workspace) == "01"


def test_a_longer_export_leaves_each_answer_with_the_upload_that_brought_it(workspace):
    add(workspace, "student,question,correct\ns1,q1,1")
    add(workspace, "student,question,correct\ns1,q1,1\ns1,q2,0")
    assert stored_course(workspace, now(workspace).course).batches.tolist() == [0, 1]


@pytest.mark.parametrize("merged_first", [True, False])
def test_a_corrected_name_doubles_no_answer_once_it_is_merged(workspace, merged_first):
    add(workspace, named("Student A", "B"), name="week1.csv")
    add(workspace, named("Studnet A", "B", result="0,1"), name="week2.csv")
    if merged_first:
        merge(workspace, "Studnet A", "Student A")
    add(workspace, named("Student A", "B", result="0,1"), name="week2.csv")
    if not merged_first:
        merge(workspace, "Studnet A", "Student A")
    assert marks(workspace) == "1001"
    add(workspace, to_csv(now(workspace).answers()))
    add(workspace, named("Studnet A", "B", result="1,1"), name="week2.csv", repeats="regrade")
    assert marks(workspace) == "1011"


def test_undoing_a_mistaken_merge_takes_no_answer_from_its_student(workspace):
    add(workspace, named("Student A", *"BCD"), name="week1.csv")
    add(workspace, named(*"BCD", result="0,1"), name="week2.csv")
    merge(workspace, "C", "D")
    merge(workspace, "Student A", "B")
    # Student A sat it late and had B's results, so the answers were taken for B's.
    late = named("Student A", result="0,1")
    add(workspace, late, name="week2.csv")
    course = now(workspace).course.key
    mistaken, unrelated = read_merges(workspace, course)["key"]
    undo_merge(workspace, course, unrelated)
    with pytest.raises(UserError, match=r"Undo the import of week2\.csv"):
        undo_merge(workspace, course, mistaken)
    undo_import(workspace, course, list_imports(workspace, course)["key"][0])
    undo_merge(workspace, course, mistaken)
    add(workspace, late, name="week2.csv")
    assert (marks(workspace), size(workspace)) == ("1001", (16, 4, 4))


def test_a_known_name_keeps_its_id_when_a_namesake_joins_its_sheet(workspace):
    add(workspace, "Name,Class,Q1,Q2\nStudent A,7B,1,0", name="week1.csv")
    add(workspace, "Name,Class,Q1,Q2\nStudent A,7B,0,1\nStudent A,7C,1,1", name="week2.csv")
    assert now(workspace).log.students.tolist() == ["Student A", "Student A (7C)"]
    assert marks(workspace) == "1001"


def test_without_classes_a_name_among_strangers_is_asked_about_once(workspace):
    first, second = ["Student A", *"BCDE"], ["Student A", *"FGHI"]
    add(workspace, named(*first), name="7B week1.csv")
    with pytest.raises(AmbiguityError, match="another class"):
        add(workspace, named(*second), name="7C week1.csv")
    add(workspace, named(*second), name="7C week1.csv", namesakes="different")
    add(workspace, named(*second, result="0,0"), name="7C week2.csv")
    add(workspace, named(*first, result="1,1"), name="7B week2.csv")
    assert (size(workspace), marks(workspace)) == ((40, 8, 10), "1011")


def test_capitals_in_a_name_or_an_address_make_no_new_student(workspace):
    add(workspace, named("Student A"), moodle(2, "10"), name="week1.csv")
    add(workspace, named("student a", result="0,1"), moodle(9, "10").replace("s0@", "S0@"), name="week2.csv")
    assert now(workspace).log.students.tolist() == ["Student A", "s0@example.org"]


def test_an_old_file_does_not_take_back_a_regrade_and_says_so(workspace):
    add(workspace, sheet("101"), name="quiz.csv")
    add(workspace, sheet("111"), name="quiz.csv", repeats="regrade")
    (receipt,) = add(workspace, sheet("101"), name="quiz.csv")
    assert marks(workspace) == "111"
    assert "those marks stand" in receipt.notes[0]


def test_a_question_reworded_between_two_exports_keeps_its_answers(workspace):
    def form(text, students):
        rows = (f"2026/03/02 1:2{n}:08 PM GMT+1,s{n}@example.org,a,{n % 2}.00 / 1," for n in range(students))
        return "\n".join([f"Timestamp,Username,{text},{text} [Score],{text} [Feedback]", *rows])

    add(workspace, form("Waht is half of 8?", 2), name="quiz.csv")
    add(workspace, form("What is half of 8?", 3), name="quiz.csv")
    assert size(workspace) == (3, 1, 3)
    assert now(workspace).log.questions["text"].tolist() == ["What is half of 8?"]

    other = form("What is half of 6?", 3).replace("1:21", "2:21").replace("1:22", "2:22")
    add(workspace, other, name="other.csv")
    assert size(workspace) == (6, 2, 3)


@pytest.mark.parametrize(("header", "flip", "questions"), [("q1,q2", 0, 2), ("Q1,Q3", 0, 2), ("Q1,Q3", 1, 3)])
def test_an_undated_column_is_a_known_one_only_with_the_same_marks(workspace, header, flip, questions):
    for columns, shift in (("Q1,Q2", 0), (header, flip)):
        rows = (f"s{n},1,{(n + shift) % 2}" for n in range(8))
        add(workspace, "\n".join([f"Name,{columns}", *rows]), name="quiz.csv")
    assert size(workspace) == (8 * questions, questions, 8)


def test_files_that_come_at_once_give_what_they_would_one_by_one_and_are_read_once(workspace, monkeypatch):
    texts = {
        "week1.csv": moodle(2, "10", "11"),
        "paper.csv": sheet("101", "110", "001"),
        "log.csv": "student,question,correct,seconds\ns0@example.org,q,1,20",
        "week2.csv": moodle(9, "10", "01"),
        "regraded.csv": moodle(2, "11", "11", "00"),
        "second paper.csv": sheet("010", "001", "110"),
    }
    apart = [add(workspace, text, name=name, course="Apart")[0] for name, text in texts.items()]
    read, answers_of = [], StoredFile.answers
    monkeypatch.setattr(StoredFile, "answers", lambda file: read.append(file) or answers_of(file))
    readings = [read_upload(Source(name, text.encode())) for name, text in texts.items()]
    _, together = Account(workspace).import_files("Maths", readings, refresh=False)
    assert len(read) == len(set(read)) == len(texts) - 1
    assert [(each.summary, each.notes) for each in together] == [(each.summary, each.notes) for each in apart]
    assert "1 updated" in together[4].summary
    assert to_csv(now(workspace).answers()) == to_csv(now(workspace, "Apart").answers())


def test_an_undo_takes_back_what_a_file_of_answers_did_to_each_of_many_questions(workspace):
    def log(student, questions, concept):
        rows = (f"{student},q{n},1,{concept}" for n in questions)
        return "\n".join(["student,question,correct,concepts", *rows])

    add(workspace, log("a", range(1200), "Sums"), name="first.csv")
    before = now(workspace).log.questions
    add(workspace, log("b", range(100, 1300), "Shapes"), name="second.csv")
    assert now(workspace).log.questions["concepts"].value_counts().to_dict() == {
        "Shapes": 1200,
        "Sums": 100,
    }
    key = now(workspace).course.key
    undo_import(workspace, key, list_imports(workspace, key)["key"].iloc[0])
    assert now(workspace).log.questions.equals(before)
