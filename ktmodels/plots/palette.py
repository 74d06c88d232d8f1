"""Colours that mean the same in every figure. Orange against blue reads with any kind of colour vision.

The scale of mastery is in `ktmodels.insights.teaching.levels`, because the reports use it too.
"""

LOW, HIGH = "#c4511b", "#2c62a8"
TOO_FEW = "rgba(128, 128, 128, 0.25)"
RULE = "rgba(128, 128, 128, 0.7)"
NEUTRAL = "#8a8f98"
# Series that are not mastery, from Okabe and Ito's set.
SERIES = ("#009e73", "#cc79a7", "#56b4e9", "#e69f00")
# Pale enough for black text, from Paul Tol's light set.
DOMAINS = ("#99ddff", "#bbcc33", "#ffaabb", "#eedd88", "#44bb99", "#dddddd", "#77aadd", "#ee8866", "#aaaa00")
# Low, medium and high load. They differ in lightness too.
LOAD = ("#56b4e9", "#e6b422", "#b0449a")
# Clusters, from Okabe and Ito's set and Paul Tol's. Each has a symbol and a number too.
CLUSTERS = ("#56b4e9", "#009e73", "#e69f00", "#4466cc", "#cc79a7", "#8a8f98", "#d55e00", "#999933")
SELECTED = SERIES[0]
