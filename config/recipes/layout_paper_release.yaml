# The same on Ev-Layout's train.json, whose arrays are already pre-processed the authors' way.
based_on: layout_paper
preprocessing: {kind: ev_layout_release}
