"""What sign-in needs that is neither Streamlit nor HTTP: its settings, and whom to believe."""
