"""ZipGrade, Plickers, Blackboard, Brightspace and PrairieLearn."""

import pytest

from ktmodels.errors import AmbiguityError, UnusableFileError
from tests.data.readers.files import answers, noted, read, rows_of, times

ZIPGRADE = (
    "QuizName,QuizClass,FirstName,LastName,StudentID,Earned Points,Possible Points,QuizCreated,Key Version,"
    "Stu1,PriKey1,Points1,Mark1,Stu2,PriKey2,Points2,Mark2\n"
)


def test_zipgrades_key_versions_are_other_questions_unless_the_key_is_the_same():
    reading = read(
        f"""{ZIPGRADE}Cells,7B,Student,A,51,3,3,3/4/2026 0:00,A,B,B,1,C,AC,AC,2,C
        Cells,7B,Student,B,52,1,3,3/4/2026 0:00,B,B,B,1,C,,D,0,X
        Cells,7C,Student,C,53,1,3,3/4/2026 0:00,C,A,B,0,X,A,AC,1,P
        Cells,7C,Student,D,54,3,3,3/4/2026 0:00,B,B,B,1,C,D,D,2,C
        """
    )
    assert answers(reading, "student", "question", "score", "max_score", "response", "blank")[:6] == [
        ("51", "Cells / 1", 1, 1, "B", False),
        ("51", "Cells / 2", 2, 2, "AC", False),
        ("52", "Cells / 1 (version B)", 1, 1, "B", False),
        ("52", "Cells / 2 (version B)", 0, 2, None, True),
        ("53", "Cells / 1", 0, 1, "A", False),
        ("53", "Cells / 2", 1, 2, "A", False),
    ]
    assert sorted(reading.questions["key"]) == ["AC", "B", "B", "D"]
    assert (list(reading.students["class"]), times(reading)[0]) == (
        ["7B", "7B", "7C", "7C"],
        "2026-03-04 00:00:00",
    )
    assert noted(reading, "Adds up to all 4 of the file's totals")


@pytest.mark.parametrize(
    ("questions", "cells"),
    [
        ("Stu1,Key1,EarnedPt1,PossPt1,Stu2,Key2,EarnedPt2,PossPt2", "A,A,1,1,,,0,0"),
        (
            "#1 Student Response,#1 Primary Answer,#1 Grade Mark,#1 Points Earned,#1 Points Possible",
            "A,A,C,1,1",
        ),
        ("Q1", "1"),
    ],
)
def test_zipgrades_other_layouts_and_papers_without_an_id(questions, cells):
    reading = read(
        f"Quiz Name,ZipGrade ID,External ID,{questions}\nCells,51,,{cells}\nCells,0,,{cells}\nCells,0,,{cells}"
    )
    students = ["51", "Cells / response 2", "Cells / response 3"]
    assert answers(reading) == [(student, "Cells / 1", 1) for student in students]


def test_zipgrades_marks_must_make_its_totals_and_a_doubtful_day_is_left_out():
    paper = "Cells,7B,Student,A,5{0},{0},3,04/03/2026 00:00,A,B,B,1,C,AC,AC,2,C\n"
    assert "timestamp" not in read(ZIPGRADE + paper.format(3)).answers
    with pytest.raises(AmbiguityError, match="don't add up"):
        read(ZIPGRADE + "".join(map(paper.format, (5, 6, 7))))


PLICKERS = """
    Card #,Student Name,Total %,Correct,Answered,Pick one,Pick one,Enjoying it?
    ,,,,,https://example.org/0,https://example.org/1,https://example.org/2
    {key}
    ,,75%,-,-,100%,50%,-
    1,Student A,100%,2,2,B,C,A
    4,Student B,0%,0,1,-,D,B
    7,Student C,-,0,0,-,-,-
"""


def test_plickers_is_marked_by_its_key_and_leaves_out_surveys_and_unscanned_cards():
    reading = read(PLICKERS.format(key=',,,,,B,"A, C",-'))
    assert answers(reading, "student", "question", "correct", "response") == [
        ("Student A", "quiz / Pick one", 1, "B"),
        ("Student A", "quiz / Pick one (2)", 1, "C"),
        ("Student B", "quiz / Pick one (2)", 0, "D"),
    ]
    assert list(reading.questions["key"]) == ["B", "A|C"]
    assert noted(reading, "Adds up")
    with pytest.raises(UnusableFileError, match="without its row of right answers"):
        read(PLICKERS.format(key=""))


BLACKBOARD = ["Question ID", "Question", "Answer", "Possible Points", "Auto Score", "Manual Score"]
SHUFFLED = [
    ("s1", [("<p>Name the gas</p>", "Oxygen", 4, 4, ""), ("Explain", "It rusts", 2, "", 2)]),
    ("s2", [("Explain", "No idea", 2, "", "Needs Grading"), ("<p>Name the gas</p>", "O2", 4, 0, 4)]),
    ("s2", [("Explain", "<Unanswered>", 2, "", ""), ("<p>Name the gas</p>", "Argon", 4, 0, "")]),
]


@pytest.mark.parametrize("by_question", [False, True])
def test_blackboard_knows_shuffled_questions_by_their_text_and_prefers_the_manual_score(by_question):
    sixes = [
        (user, [(f"Question ID {n}", *cells) for n, cells in enumerate(own, 1)]) for user, own in SHUFFLED
    ]
    if by_question:
        rows = [["Username", *BLACKBOARD], *([user, *six] for user, own in sixes for six in own)]
    else:
        header = ["Username", *(f"{word} {n}" for n in (1, 2) for word in BLACKBOARD)]
        rows = [header, *([user, *sum(own, ())] for user, own in sixes)]
    assert sorted(answers(read(rows), "student", "question", "score", "blank")) == [
        ("s1", "Explain", 2, False),
        ("s1", "Name the gas", 4, False),
        ("s2", "Explain", 0, True),
        ("s2", "Name the gas", 0, False),
        ("s2", "Name the gas", 4, False),
    ]


BRIGHTSPACE = """
    Username,Attempt #,Attempt End,Q #,Q Type,Q Text,Bonus?,Answer,Answer Match,Score,Out Of
    s1,2,3/5/2026 9:20,1,M-S,Which are gases?,FALSE,Neon,Checked,2,2
    s1,2,3/5/2026 9:20,1,M-S,Which are gases?,FALSE,Argon,Checked,{score},2
    s1,1,3/4/2026 9:20,1,SA,Name a metal,FALSE,Iron,wood,0,1
    s1,1,3/4/2026 9:20,2,M-S,Which are gases?,FALSE,Argon,UnChecked,0,2
    s1,1,3/4/2026 9:20,2,M-S,Which are gases?,FALSE,Neon,UnChecked,0,2
    s1,1,3/4/2026 9:20,3,WR,Explain,FALSE,It rusts,,0,5
    s1,1,3/4/2026 9:20,4,T/F,For a bonus,TRUE,True,UnChecked,0,1
    s2,1,,1,SA,Name a metal,FALSE,Iron,iron,0,1
"""


def test_brightspace_has_one_answer_for_each_attempt_and_question():
    reading = read(BRIGHTSPACE.format(score=2))
    assert answers(reading, "question", "correct", "response", "blank") == [
        ("Name a metal", 0, "wood", False),
        ("Which are gases?", 0, None, True),
        ("Which are gases?", 1, "Neon|Argon", False),
    ]
    assert list(reading.questions["options"]) == ["", "Argon|Neon"]
    assert noted(reading, "Left out 1 written answer to “Explain”")
    assert (9, "Its attempt is not finished.") in rows_of(reading.skipped)
    with pytest.raises(UnusableFileError, match="differs from line 2"):
        read(BRIGHTSPACE.format(score=1))


ESSAYS = """
    {heading},Attempt #,Q #,Q Type,Q Text,Answer,Answer Match,Score,Out Of
    s1,1,1,WR,Explain,It rusts,,4,5
    s1,1,2,FIB,Iron is a ___,Answer for blank # 1,,0,1
    s2,1,1,WR,Explain,It gets old,,0,5
    s2,1,2,FIB,Iron is a ___,Answer for blank # 1,metal,1,1
"""


def test_brightspace_asks_about_zeros_among_marked_essays():
    text = ESSAYS.format(heading="Username")
    with pytest.raises(AmbiguityError, match="marking been finished"):
        read(text)
    assert answers(read(text, zeros="marked"), "score") == [4, 0, 0, 1]
    assert answers(read(text, zeros="unmarked"), "score", "blank") == [(4, False), (0, True), (1, False)]


def test_brightspace_asks_which_column_has_the_students():
    text = ESSAYS.format(heading="Code")
    with pytest.raises(AmbiguityError, match="plainly “student”"):
        read(text)
    assert set(answers(read(text, mapping={"student": "Code"}, zeros="marked"), "student")) == {"s1", "s2"}


def test_blackboard_leaves_out_a_preview_and_an_attempt_without_any_score():
    cells = {"s1": ("<Unanswered>", 0), "s2": ("<Unanswered>", ""), "t1_previewuser": ("Oxygen", 4)}
    rows = (
        [user, "Question ID 1", "Name the gas", answer, 4, score, ""]
        for user, (answer, score) in cells.items()
    )
    assert answers(read([["Username", *BLACKBOARD], *rows]), "student", "blank") == [("s1", True)]


PLACES = "Role,Assessment,Assessment instance,Question,Question instance,Question points,Max points"


def test_prairielearn_leaves_out_staff_unmarked_work_and_unbegun_assessments():
    reading = read(f"""
        UID,{PLACES},Number attempts,Duration seconds,Manual points,Max manual points,Last manual grader
        s1,Student,Quiz 1,1,add,1,2,5,3,45,0,0,
        s1,Student,Quiz 1,1,dot,2,0,5,0,0,0,0,
        s1,Student,Quiz 1,1,proof,3,0,5,0,90,0,5,
        s2,Student,Quiz 1,1,proof,3,0,5,0,80,0,5,t1
        s3,Student,Quiz 1,1,add,1,0,5,0,0,0,0,
        t1,Staff,Quiz 1,1,add,1,5,5,1,5,0,0,
    """)
    assert answers(reading, "student", "question", "score", "attempts", "blank") == [
        ("s1", "add", 2, 3, False),
        ("s1", "dot", 0, 0, True),
        ("s2", "proof", 0, 0, False),
    ]


def test_prairielearns_submissions_are_each_an_answer_and_group_work_is_refused():
    reading = read(f"""
        UID,{PLACES},True answer,Submission date,Submitted answer,Score
        s1,Student,Quiz 1,1,add,1,5,5,7,2026-03-16T10:00:00-05,6,0.5
        s1,Student,Quiz 1,1,add,1,5,5,7,2026-03-16T10:01:00-05,8,
        s1,Student,Quiz 1,1,add,1,5,5,7,2026-03-16T10:02:00-05,7,1
    """)
    assert answers(reading, "correct", "response") == [(0, "6"), (1, "7")]
    assert list(reading.questions["key"]) == ["7"]
    with pytest.raises(UnusableFileError, match="group work"):
        read(f"Group name,Usernames,{PLACES}\ng1,s1,,Quiz 1,1,add,1,5,5")
