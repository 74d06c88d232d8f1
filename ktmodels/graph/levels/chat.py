"""Calls that carry images, to an endpoint that may not take them."""

from dataclasses import replace

import openai

from ktmodels.graph.proposers.chat import Chat
from ktmodels.graph.proposers.prompts import Prompt

# Servers don't agree on how to refuse an image, and some call it their own error.
_REFUSALS = {400, 413, 415, 422, 500, 501}


class ChatWithImages(Chat):
    """A call whose images are refused is made again with its text alone."""

    images_refused = False  # in the latest call

    def _post(self, prompt: Prompt) -> str:
        self.images_refused = False
        try:
            return super()._post(prompt)
        except openai.APIStatusError as error:
            if not prompt.images or error.status_code not in _REFUSALS:
                raise
        self.images_refused = True
        return super()._post(replace(prompt, images=()))
