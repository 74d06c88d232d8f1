"""Reading a course's graph, and a reviewer's changes to its concepts, tags, edges and levels."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import pandas as pd
import psutil

from ktmodels.access.grants import signed_name
from ktmodels.access.roles import Right
from ktmodels.access.typed_text import Typed, hides_anyone, require_shown_whole, shown_texts
from ktmodels.services.learning_queue import learning_from
from ktmodels.services.service import Service, requires
from ktmodels.store import editing, reviewing
from ktmodels.store.curriculum import with_typed_text


class Graph(Service):
    @requires(Right.GRAPH)
    def read(self) -> reviewing.StoredGraph:
        """The concepts, questions and edges as they stand now, with their review so far.

        Notes, and the reasons that people gave, name only students whom the viewer sees.
        """
        graph = reviewing.read_graph(*self._place)
        if not hides_anyone(self._gateway):
            return graph
        gateway, own = self._gateway, self._gateway.review().name()

        def shown(decisions: pd.DataFrame) -> pd.DataFrame:
            notes = map(Typed, decisions["note"].tolist(), (decisions["reviewer"] == own).tolist())
            return decisions.assign(note=pd.array(shown_texts(gateway, notes), "str"))

        edges = with_typed_text(graph.edges, lambda texts: shown_texts(gateway, map(Typed, texts)))
        graph = replace(graph, edges=edges, votes=shown(graph.votes), rulings=shown(graph.rulings))
        if not (aliases := self._aliases):
            return graph
        actions = graph.actions.assign(**aliases.in_table(graph.actions[["summary"]]))
        return replace(graph, questions=aliases.in_table(graph.questions), actions=actions)

    @requires(Right.GRAPH)
    def concept_levels(self) -> pd.DataFrame:
        """Each concept's level, with the columns of `store.curriculum.read_levels`."""
        return reviewing.list_levels(*self._place)


@dataclass(frozen=True)
class Review(Service):
    """One reviewer's changes. Each is kept under their name, and can be undone."""

    _typed_name: str

    @requires(Right.GRAPH)
    def name(self) -> str:
        """The name that the changes carry: the signed-in one, or without sign-in the one that was typed."""
        person = self._gateway.viewer.person
        return signed_name(self._workspace, person) if person else self._typed_name

    @requires(Right.GRAPH)
    def author(self) -> str:
        """The name that an edit carries. It is no vote, so without a `name` it is by this computer's user."""
        return self.name() or f"{psutil.Process().username()} (this computer's user)"

    @requires(Right.CURATE)
    def add_concepts(self, names: Sequence[str], domain: str = "") -> tuple[list[str], list[str]]:
        """Add these `names` as concepts of this `domain`. Returns those added, and those that were there."""
        return editing.add_concepts(*self._place, self.author(), names, domain)

    @requires(Right.CURATE)
    def delete_concept(self, key: str) -> None:
        """Take the concept with this `key` out of the course, with its edges and tags."""
        editing.delete_concept(*self._place, self.author(), key)

    @requires(Right.CURATE)
    def edit_concepts(self, edits: Mapping[tuple[str, str], editing.Edit]) -> None:
        """Store `edits`, which are keyed by a concept's key and a column: concept, domain or description."""
        editing.edit_concepts(*self._place, self.author(), edits)

    @requires(Right.CURATE)
    def merge_concepts(self, *, merged: str, kept: str) -> None:
        """Give the questions, edges and votes of the concept key `merged` to the key `kept`."""
        editing.merge_concepts(*self._place, self.author(), merged=merged, kept=kept)

    @requires(Right.CURATE)
    def decide(self, edges: Sequence[str], verdict: str, note: str = "") -> None:
        """Vote this `verdict`, ACCEPTED or REJECTED, on the `edges` with these keys, with one `note`.

        Without a note, the reviewer's earlier notes stay.
        """
        with learning_from(*self._place):
            reviewing.decide(*self._place, self.name(), edges, verdict, note)

    @requires(Right.CURATE)
    def cast_votes(self, votes: pd.DataFrame) -> None:
        """Cast these `votes` as one decision. They have a `vote` and a `note` for each edge key of the index.

        A missing cell stays as it is, and an empty one is taken back.
        """
        for note in votes["note"].dropna():
            require_shown_whole(self._gateway, note)
        with learning_from(*self._place):
            reviewing.cast_votes(*self._place, self.name(), votes)

    @requires(Right.SETTLE)
    def settle_dispute(self, edge: str, verdict: str, note: str = "") -> None:
        """End the dispute over the `edge` with this key by a `verdict`, which outranks all votes on it."""
        reviewing.settle_dispute(*self._place, self.name(), edge, verdict, note)

    @requires(Right.CURATE)
    def add_edge(self, source: str, target: str, kind: str, note: str = "") -> str:
        """Accept an edge of this `kind` from `source` to `target`, drawing it if it is new. Returns its key."""
        with learning_from(*self._place):
            return reviewing.add_edge(*self._place, self.name(), source, target, kind, note)

    @requires(Right.CURATE)
    def reverse_edge(self, edge: str, note: str = "") -> None:
        """Reject the prerequisite with the key `edge`, and accept its opposite."""
        with learning_from(*self._place):
            reviewing.reverse_edge(*self._place, self.name(), edge, note)

    @requires(Right.CURATE)
    def decide_levels(self, chosen: Mapping[str, int | None], seen: pd.DataFrame) -> None:
        """Give each concept key its `chosen` level, or none. `seen` is `concept_levels` as the reviewer saw it."""
        reviewing.decide_levels(*self._place, self.name(), chosen, seen)

    @requires(Right.CURATE)
    def rate_model(self, model: str, *, rationality: int | None, consistency: int | None) -> None:
        """Rate the `rationality` and `consistency` of what this `model` proposed, from 1 to 5."""
        reviewing.rate_model(
            *self._place, self.name(), model, rationality=rationality, consistency=consistency
        )

    @requires(Right.CURATE)
    def undo(self, action: str) -> None:
        """Undo the decision or edit with the key `action`. A vote can be undone only by whoever cast it."""
        reviewing.undo(*self._place, self.author(), action, as_owner=self._gateway.may(Right.SETTLE))
