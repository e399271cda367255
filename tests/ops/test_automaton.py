"""Compiled patterns, against Python's own `re`."""

import re

from hypothesis import given
from hypothesis import strategies as st

from gnmt_tf.ops.automaton import Automaton, Rule

PATTERNS = st.recursive(
    st.sampled_from(["a", "b", "[ab]", "[b-c]", ""]),
    lambda inner: (
        st.builds("{}{}".format, inner, inner)
        | st.builds("({}|{})".format, inner, inner)
        | st.builds("({}){}".format, inner, st.sampled_from([*"*+?", "{2}", "{1,3}", "{2,}"]))
    ),
    max_leaves=8,
)


@given(pattern=PATTERNS, texts=st.lists(st.text("abc", min_size=1, max_size=6), min_size=20))
def test_an_automaton_matches_what_its_pattern_does(pattern, texts):
    automaton = Automaton.from_rules([Rule(1, f"c({pattern})")], "abc")
    for text in texts:
        state = 0
        for char in f"c{text}":
            state = None if state is None else automaton.edges[state].get("abc".index(char))
        matched = state is not None and automaton.labels[state] == 1
        assert matched == bool(re.fullmatch(pattern, text))
