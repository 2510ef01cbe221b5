"""Random kernels in the language of `@st.kernel`, and what plain Python makes of them."""
