import streamlit as st

from components.data import roles
from components.shell import text, viewing

text.heading("People", "Who may see what on this server?")
account = viewing.account()
granted = account.grants()
if account.viewer.person is None:
    st.info("This server has no sign-in, so roles have no effect here. They apply once it is shared.")

st.subheader("Who has a role", anchor=False)
roles.show_grants(account, granted)
st.subheader("Give a role", anchor=False)
roles.granting_form(account)
with st.expander("An address has a new holder, or its holder a new account"):
    roles.holder_form(account)
