import os

import pytest
import torch
from playwright.sync_api import expect

from harness.quizzes import add, now, quiz

ON_THE_GPU = "Run this course's analyses and studies on the GPU"


@pytest.mark.skipif(
    bool(torch.version.cuda) or os.name == "nt", reason="it needs a torch for CPUs, and a shell"
)
def test_models_says_why_a_card_is_not_used_and_offers_the_gpu(visit, workspace, tmp_path):
    (tmp_path / "nvidia-smi").write_text("#!/bin/sh\necho 'GeForce GTX 1080, 6.1, 581.15'")
    (tmp_path / "nvidia-smi").chmod(0o755)
    add(workspace, quiz())
    tab = visit(workspace, PATH=f"{tmp_path}{os.pathsep}{os.environ['PATH']}").open("models")
    tab.sees("The GeForce GTX 1080 can't be used, since the installed torch is for CPUs only")
    tab.sees("+cu126 --index-url")

    colleague = visit(workspace).open("compare")
    tab.page.get_by_text(ON_THE_GPU).click()
    while now(workspace).runs.research_device() != "auto":
        tab.settle()
    expect(colleague.go("Models").page.get_by_label(ON_THE_GPU).first).to_be_checked()
