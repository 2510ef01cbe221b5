"""Random loop programs for `st.jit`, with the plain function as their oracle."""
