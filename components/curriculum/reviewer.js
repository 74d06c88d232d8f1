// Keeps the reviewer's name in this browser tab. In the URL, it would let anyone who is sent a link vote under it.
const KEY = "masterylens_reviewer";
const BOX = ".st-key-reviewer_box input";

export default function ({ data, setTriggerValue }) {
  const keep = ({ target }) => target.matches(BOX) && sessionStorage.setItem(KEY, target.value);
  const kept = sessionStorage.getItem(KEY);
  if (kept !== null && kept !== data.typed && !document.activeElement.matches(BOX)) setTriggerValue("name", kept);
  document.addEventListener("input", keep);
  return () => document.removeEventListener("input", keep);
}
