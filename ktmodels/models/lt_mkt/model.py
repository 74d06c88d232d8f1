"""LT-MKT's settings, what its network reads, and the graph as its layers of attention see it."""

from collections.abc import Iterable, Mapping, Sequence
from copy import copy
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, ClassVar, Self, cast

import numpy as np
import pandas as pd

from ktmodels.data.cognitive_load import LEVELS, WINDOW, LoadIndex, difficulty_level, recent_switches
from ktmodels.data.form import PREREQUISITE
from ktmodels.data.log import Log
from ktmodels.errors import TrainingError
from ktmodels.llm.downloads import DEFAULT_ENCODER
from ktmodels.models.abilities.attention import AttendsToEdges
from ktmodels.models.abilities.states import StatesUnderLoad
from ktmodels.models.additions.model import success_rates_setting
from ktmodels.models.contract import Experiments, Learned, ReadsProposals, TracesMastery
from ktmodels.models.curriculum import Curriculum
from ktmodels.models.histories import Histories, day_of
from ktmodels.models.logistic import sigmoid
from ktmodels.models.lt_mkt.questions import (
    encode_questions,
    known_domains,
    text_table,
    with_guessed_rates,
)
from ktmodels.models.mastery_tables import history_table, mastery_table, require_one_student, timeline_table
from ktmodels.models.neural.model import Inputs, LoopSettings, NeuralModel, loop_setting
from ktmodels.models.resuming import Forecasts, with_open_rows_last
from ktmodels.models.settings import PRINTED, WithPresets, preset_setting, setting

if TYPE_CHECKING:
    from ktmodels.models.lt_mkt.network import Network

ADDITIONS = (
    *("success_rates", "shrunk_difficulty", "id_vectors", "self_term", "both_ways", "edge_kinds"),
    *("initial_states", "mlp_head", "student_state", "all_concepts"),
)


@dataclass(frozen=True)
class LTMKTSettings(LoopSettings, WithPresets):
    """The network's sizes, the paper's ablations, and the additions to the paper."""

    presets: ClassVar[Mapping[str, Mapping[str, object]]] = {
        PRINTED: dict.fromkeys(ADDITIONS, False) | {"least_answers": 0}
    }
    preset: str = preset_setting(presets)
    epochs: int = loop_setting("epochs", 20)
    patience: int = loop_setting("patience", 2)
    learning_rate: float = loop_setting("learning_rate", 5e-3)

    question_width: int = setting(32, "The width of a question's vector.", min=2, max=512)
    state_width: int = setting(32, "The width of each knowledge state.", min=2, max=512)
    load_width: int = setting(10, "The width of each load factor's vector.", min=1, max=128)
    dropout: float = setting(0.2, "The share of the head's units dropped in training.", min=0.0, max=0.9)

    text: bool = setting(True, "Read the questions' text, if the encoder is on this computer.")
    encoder: str = setting(DEFAULT_ENCODER, "The text encoder: a name on the Hugging Face Hub, or a folder.")
    download_encoder: bool = setting(False, "Fetch the encoder from huggingface.co if it is absent.")
    levels: int = setting(LEVELS, "Levels of question difficulty.", min=2, max=200)
    window: int = setting(WINDOW, "Domain switches are counted over this many answers.", min=1, max=200)
    linked_coverage: bool = setting(False, "A question also covers the domains that its concepts link to.")

    load: bool = setting(True, "Read difficulty, domain switches and coverage. Off: the paper's w/o CL.")
    two_layers: bool = setting(True, "Attend within domains, then across them. Off: the paper's w/o TG.")
    fusion: bool = setting(True, "Predict from all of a question's concepts. Off: the paper's w/o SF.")
    graph: bool = setting(True, "Pass knowledge along the graph's edges.")

    success_rates: bool = success_rates_setting()
    shrunk_difficulty: bool = setting(True, "Added: shrink the error rate that gives a level of difficulty.")
    id_vectors: bool = setting(True, "Added: learn vectors for a question and its concepts, beside its text.")
    least_answers: int = setting(
        50,
        "Added: a question with fewer answers has no vector, and its concepts' difficulty.",
        min=0,
        max=10**6,
    )
    self_term: bool = setting(True, "Added: a concept keeps its own state beside its neighbours'.")
    both_ways: bool = setting(True, "Added: a concept also informs its prerequisites.")
    edge_kinds: bool = setting(True, "Added: an edge's kind enters its attention score.")
    initial_states: bool = setting(True, "Added: learn each concept's state before any answer.")
    mlp_head: bool = setting(True, "Added: predict through a hidden layer.")
    student_state: bool = setting(True, "Added: keep one more state, over all of a student's answers.")
    all_concepts: bool = setting(True, "Added: an answer updates all its concepts, not only the primary.")


EXPERIMENTS = Experiments(
    ablations={
        "w/o CL": {"load": False},
        "w/o TG": {"two_layers": False},
        "w/o SF": {"fusion": False},
        "no graph": {"graph": False},
        "no success rates": {"success_rates": False},
        "no student state": {"student_state": False},
    },
    sensitivity={"levels": (10, 30, 50, 70), "window": (5, 10, 20, 40)},  # The paper's section 5.9.
    search={
        "learning_rate": (2e-3, 5e-3, 1e-2),
        "state_width": (16, 32, 64),
        "question_width": (16, 32, 64),
        "dropout": (0.1, 0.2, 0.4),
    },
)


class LTMKT(NeuralModel, TracesMastery, StatesUnderLoad, AttendsToEdges, ReadsProposals, Forecasts):
    name = "lt-mkt"
    _needs_text = False
    summary = "A state for each concept, shaped by cognitive load and passed along the graph by attention."
    Settings = LTMKTSettings
    experiments = EXPERIMENTS
    quick_settings: ClassVar[Mapping[str, object]] = {
        "epochs": 2,
        "question_width": 8,
        "state_width": 8,
        "text": False,
        "least_answers": 5,
    }
    settings: LTMKTSettings

    def prepare(self, log: Log, histories: Histories) -> None:
        settings, curriculum = self.settings, self.curriculum
        domains = known_domains(curriculum, settings.linked_coverage)
        index = LoadIndex.fit(log, domains, levels=settings.levels, window=settings.window)
        self.facts = {
            "load_index": vars(index),
            "usual_switches": int(np.median(self._switches(histories))),
            "partial_credit": histories.has_partial_credit,
            "success_rates": settings.success_rates,
            "least_answers": settings.least_answers,
        }
        text, notes = np.zeros((len(curriculum.questions), 0), np.float32), []
        if settings.text:
            text, note = encode_questions(
                log, curriculum, settings.encoder, allow_download=settings.download_encoder
            )
            if self._needs_text and not text.shape[1]:
                raise TrainingError(f"The run read the questions' text, so its twin must as well. {note}")
            notes.append(note)
        if settings.graph and not curriculum.edges:
            notes.append("The course's graph has no edges, so no knowledge passes between concepts.")
        self.notes = tuple(notes)
        self.statistics = {"text": text, "credit": np.bincount(histories.question, histories.credit)}

    def inputs(self, log: Log, histories: Histories, rate: np.ndarray) -> Inputs:
        """`rates` are the success rate and the mean credit that a prediction starts from."""
        settings, curriculum = self.settings, histories.curriculum
        shrunk = [self.rates, replace(self.rates, right=self.statistics["credit"])]
        text = text_table(self.statistics["text"], log, curriculum, settings.encoder)
        by_question = np.column_stack([rates.by_question(curriculum) for rates in shrunk])
        by_question, tags = with_guessed_rates(by_question, text, curriculum), curriculum.typical_tags
        typical = np.column_stack([rates.by_concept(curriculum) for rates in shrunk])
        means = pd.DataFrame(by_question[tags[:, 0]]).groupby(tags[:, 1]).mean()
        typical[means.index] = means
        question = histories.question
        rate = np.where(question < curriculum.trained_questions, rate, by_question[question, 0])
        starts = np.column_stack([rate, by_question[question, 1]])
        if not settings.success_rates:
            starts, typical = np.full_like(starts, 0.5), np.full_like(typical, 0.5)
        success = by_question[:, 0].copy()
        if not settings.shrunk_difficulty:
            success[: curriculum.trained_questions] = self.rates.right / self.rates.answers
        # A rare question's vector would learn its answers by heart, and its level would give them away.
        rare = np.flatnonzero(self.rates.answers < settings.least_answers)
        vector = np.arange(len(success))
        vector[rare], success[rare] = -1, curriculum.question_means(self.rates.by_concept(curriculum))[rare]
        return Inputs(
            histories,
            {"credit": histories.credit, "rates": starts, "switches": self._switches(histories)},
            {
                "text": text,
                "vector": vector,
                "difficulty": difficulty_level(1 - success, settings.levels),
                "coverage": known_domains(curriculum, settings.linked_coverage)["coverage"].to_numpy(),
                "typical_tags": tags,
                "typical_rates": typical,
                "usual_switches": np.array([self.facts["usual_switches"]]),
                **neighbour_tables(curriculum, settings),
            },
        )

    def build(self) -> "Network":
        from ktmodels.models.lt_mkt.network import Network

        known = self.curriculum.trained_questions, self.curriculum.trained_concepts
        text_width = self.statistics["text"].shape[1]
        return Network(self.settings, *known, text_width, partial_credit=self.facts["partial_credit"])

    def restore(self, learned: Learned) -> Self:
        super().restore(learned)
        learned.array("statistics.credit", self.curriculum.trained_questions)
        learned.array("statistics.text", len(self.curriculum.questions), self.statistics["text"].shape[1])
        # In runs of formats 1 and 2, which don't say, either of two other switches took the rates away too.
        rates = bool(self.facts.get("success_rates", self.settings.load and self.settings.shrunk_difficulty))
        least = int(self.facts.get("least_answers", 0))
        self.settings = replace(self.settings, success_rates=rates, least_answers=least)
        self.facts = {
            "success_rates": rates,
            "least_answers": least,
            "load_index": vars(LoadIndex.from_facts(self.facts["load_index"])),
            "usual_switches": int(self.facts["usual_switches"]),
            "partial_credit": bool(self.facts["partial_credit"]),
        }
        return self

    def forecast(self, log: Log) -> np.ndarray:
        rows = Histories.of(log, self.curriculum)
        moved, order = with_open_rows_last(log, rows)
        inputs = self.inputs_of(moved)
        columns = {**inputs.columns, "switches": self._switches(rows)[order]}
        inputs = Inputs(inputs.histories, columns, {**inputs.tables, "moment": rows.step[order]})
        return sigmoid(self.outputs(inputs, "logit")["logit"].astype(float))[order.argsort()]

    def mastery(self, log: Log, at: pd.Timestamp | None = None) -> pd.DataFrame:
        """States change with answers only, so a pause forgets nothing."""
        inputs = self.inputs_of(log)
        earlier = inputs.histories.until(day_of(at))
        student, concept = np.indices((earlier.students, len(earlier.curriculum.concepts)))
        mastery = self._mastery_at(inputs, student, np.diff(earlier.starts)[student], concept)
        no_interval = np.full_like(mastery, np.nan)
        return mastery_table(log, earlier, mastery, no_interval, no_interval)

    def history(self, log: Log) -> pd.DataFrame:
        inputs = self.inputs_of(log)
        histories = inputs.histories
        rows, concepts = (values[:, None] for values in histories.tagged)
        around = self._mastery_at(inputs, histories.student[rows], histories.step[rows] + [0, 1], concepts)
        return history_table(log, histories, *around.T)

    def timeline(self, log: Log) -> pd.DataFrame:
        require_one_student(log)
        inputs = self.inputs_of(log)
        step, concept = np.indices((len(inputs.histories), len(inputs.histories.curriculum.concepts)))
        return timeline_table(log, inputs.histories, self._mastery_at(inputs, 0 * step, step + 1, concept))

    def mastery_after(self, log: Log, steps: np.ndarray, concepts: np.ndarray) -> np.ndarray:
        require_one_student(log)
        inputs, found = self.inputs_of(log), np.full(len(steps), np.nan)
        curriculum = inputs.histories.curriculum
        numbers = curriculum.concepts.get_indexer(concepts)
        known = np.isin(numbers, curriculum.shown(log)) & (steps > 0) & (steps <= len(log.answers))
        found[known] = self._mastery_at(inputs, 0 * steps[known], steps[known], numbers[known])
        return found

    def states(self, log: Log) -> np.ndarray:
        """The fused state of the question's concepts, then the student-wide one."""
        return self.outputs(self.inputs_of(log), "state")["state"]

    def representations(self, log: Log) -> np.ndarray:
        """The input of Eq. 22: the question, its load and the state."""
        return np.hstack(list(self.outputs(self.inputs_of(log), "asked", "state").values()))

    def load_index(self, log: Log) -> pd.DataFrame:
        domains = known_domains(self.curriculum.including(log), self.settings.linked_coverage)
        return LoadIndex.from_facts(self.facts["load_index"]).table(log, domains)

    @property
    def reads_load(self) -> bool:
        return self.settings.load

    def twin(self, *, reads_load: bool) -> Self:
        """Success rates would tell a twin each question's difficulty, so it loses them with the load."""
        loses_load = self.reads_load and not reads_load
        settings = replace(
            self.settings, load=reads_load, success_rates=self.settings.success_rates and not loses_load
        )
        # It reads text if and only if this run did, or the two would differ in more than the load.
        has_text = bool(self.statistics["text"].shape[1])
        twin = type(self)(
            replace(settings, text=has_text, download_encoder=False), seed=self.seed, device=self.device
        )
        twin._needs_text = has_text
        return twin

    def attention(self, log: Log, steps: Sequence[int]) -> pd.DataFrame:
        from ktmodels.models.lt_mkt.network import attention_at

        require_one_student(log)
        inputs = self.inputs_of(log)
        found = attention_at(cast("Network", self.network), inputs, np.clip(steps, 0, len(log.answers)))
        names = inputs.histories.curriculum.concepts
        return found.assign(**{end: names.take(found[end].astype(int)) for end in ("sender", "receiver")})

    def without_edges(self, pairs: Iterable[Sequence[str]]) -> Self:
        dropped = set(map(frozenset, pairs))
        edges = tuple(edge for edge in self.curriculum.edges if frozenset(edge[:2]) not in dropped)
        changed = copy(self)
        changed.curriculum = replace(self.curriculum, edges=edges)
        return changed

    def _switches(self, histories: Histories) -> np.ndarray:
        curriculum = histories.curriculum
        domain, step = curriculum.primary_domains[histories.question], histories.step
        window, answered = self.settings.window, ~histories.is_open
        if answered.all():
            return recent_switches(domain, step, window)
        # An open row's own switch counts for itself alone.
        switched = (domain != histories.before("domain", domain, 1)[:, 0]) & (step > 0)
        so_far, above = np.r_[0, switched[answered].cumsum()], answered.cumsum() - answered
        return switched + so_far[above] - so_far[above - np.minimum(step, window - 1)]

    def _mastery_at(self, inputs: Inputs, *queries: np.ndarray) -> np.ndarray:
        """Students, moments and concepts, broadcast together."""
        from ktmodels.models.lt_mkt.network import mastery_at

        full = np.broadcast_arrays(*queries)
        found = mastery_at(cast("Network", self.network), inputs, *(values.ravel() for values in full))
        return found.reshape(full[0].shape)


# Section 4.3: the graph, split into layers of attention (Eq. 16).
INTRA, INTER, SINGLE = "within domains", "across domains", "all edges"
ITSELF, FROM_PREREQUISITE, FROM_DEPENDANT, FROM_CORRELATE = EDGE_TYPES = range(4)


def layer_names(settings: LTMKTSettings) -> tuple[str, ...]:
    if not settings.graph:
        return ()
    return (INTRA, INTER) if settings.two_layers else (SINGLE,)


def neighbour_tables(curriculum: Curriculum, settings: LTMKTSettings) -> dict[str, np.ndarray]:
    """For each layer: `LAYER.messages`, rows of receiver, sender and edge type, and `LAYER.starts`.

    Concept c receives `messages[starts[c] : starts[c + 1]]`.
    """
    messages = _messages(curriculum, settings.both_ways)
    domains = curriculum.concept_domains
    across = domains[messages[:, 0]] != domains[messages[:, 1]]
    by_layer = {INTRA: messages[~across], INTER: messages[across], SINGLE: messages}
    tables = {}
    for layer in layer_names(settings):
        rows = by_layer[layer]
        if settings.self_term:
            loops = np.column_stack([rows[:, 0], rows[:, 0], np.full(len(rows), ITSELF)])
            rows = np.concatenate([rows, loops])
        tables[f"{layer}.messages"] = rows = np.unique(rows, axis=0)
        tables[f"{layer}.starts"] = np.searchsorted(rows[:, 0], np.arange(len(domains) + 1))
    return tables


def _messages(curriculum: Curriculum, both_ways: bool) -> np.ndarray:
    number = {concept: place for place, concept in enumerate(curriculum.domains)}
    rows = []
    for source, target, kind, _ in curriculum.edges:
        first, second = number[source], number[target]
        if kind != PREREQUISITE:
            rows += [(second, first, FROM_CORRELATE), (first, second, FROM_CORRELATE)]
            continue
        rows.append((second, first, FROM_PREREQUISITE))
        if both_ways:
            rows.append((first, second, FROM_DEPENDANT))
    return np.array(rows, dtype=np.int64).reshape(-1, 3)
