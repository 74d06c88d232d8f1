import streamlit as st

from components.data.course_files import answers_download, show_leaks
from components.research import devices, forms, run_view
from components.research.run_view import SCORES, TRAINING
from components.shell import text, viewing
from components.widgets import endings, pickers, progress
from ktmodels.access.roles import Right
from ktmodels.services.values import RUNNING, TRAIN

text.heading("Models", "How well does a model predict the answers of students it has never seen?")
gateway = pickers.course_with_answers(Right.RESEARCH)
show_leaks(gateway, only_harmful=True)
running = [job for job in gateway.jobs.all(TRAIN) if job.status == RUNNING]
if endings.move_to_awaited_run(gateway, "run"):
    forms.open_tab("models", SCORES)
run, is_published = run_view.pick_run(gateway)

run_view.show_damaged_runs(gateway)
devices.show_gpu_problem(gateway)
scores_tab, train_tab, load_tab, own_tab, data_tab = forms.tabs(
    "models",
    [SCORES, TRAINING, "Load a run", "Your own model", "Download the answers"],
    SCORES if run or running else TRAINING,
)
if train_tab.open:
    with train_tab:
        run_view.training_form(gateway, running)
        for job in running:
            progress.watch(gateway, job, f"Training {job.model}", detailed=True)
        if running:
            st.caption("You can close this tab: training goes on.")
elif load_tab.open:
    with load_tab:
        run_view.loading_form(gateway)
elif own_tab.open:
    with own_tab:
        run_view.own_models_form(gateway, viewing.account())
elif data_tab.open:
    with data_tab:
        st.caption(
            "For your own analysis, or to import on another computer. Students appear under "
            + ("pseudonyms." if gateway.anonymous else "their own ids.")
        )
        answers_download(gateway)
else:
    with scores_tab:
        again = run and run.changes_since(gateway.course) and gateway.runs.training_again(run)
        with st.container():
            for job in running:
                if not (again and job.key == again.key):  # That one is shown beside the run's warning.
                    progress.watch(gateway, job, f"Training {job.model}")
        if run:
            run_view.show_run(gateway, run, is_published=is_published)
        elif running:
            st.caption("You can close this tab: training goes on.")
        else:
            st.info("No runs yet.")
            st.button(
                "Choose a model to train", on_click=forms.open_tab, args=("models", TRAINING), type="primary"
            )
