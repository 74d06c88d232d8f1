// Streamlit adds an entry to the history whenever the URL's query is written, and has no setting for that. With one
// entry for each page, Back takes one press. On its way to another page, it first empties the query of the one it leaves.
history.pushState = (state, title, url) => {
  const next = new URL(url, location.href);
  if (next.pathname !== location.pathname) History.prototype.pushState.call(history, state, title, url);
  else if (next.search) history.replaceState(state, title, url);
};

// The server draws figures, and learns from this that they are for a phone. Streamlit stacks columns at the same width.
document.cookie = `masterylens_narrow=1; path=/; SameSite=Strict${innerWidth <= 640 ? "" : "; max-age=0"}`;

// Plotly takes every touch for a drag, and Streamlit lets no clickable figure refuse that, so a figure that fills a
// phone could not be scrolled past. Only a lasso or a box needs the finger. A tap still arrives, as a click.
addEventListener(
  "touchstart",
  (touch) => {
    const plot = touch.target.closest(".draglayer")?.closest(".js-plotly-plot");
    if (plot && !["lasso", "select"].includes(plot.layout.dragmode)) touch.stopPropagation();
  },
  { capture: true, passive: true },
);

// Plotly takes most of a second to load. A teacher's page is sure to need it, so that is done while the server works.
if (/^\/(class|student|questions)?$/.test(location.pathname)) {
  const { plotly } = document.currentScript.dataset;
  new MutationObserver((_, observer) => {
    if (!document.querySelector("h1")) return;
    observer.disconnect();
    import(plotly).catch(() => {});
  }).observe(document, { childList: true, subtree: true });
}

// Streamlit draws each figure twice: hidden while its width is unknown, and then to be seen. The first is left out.
// Streamlit then reads the figure back from its element and adds listeners, which have to wait for the drawing.
Object.defineProperty(window, "Plotly", {
  configurable: true,
  set(Plotly) {
    Object.defineProperty(window, "Plotly", { value: Plotly, writable: true });
    const { react } = Plotly;
    Plotly.react = async (plot, figure, ...rest) => {
      if (!plot._fullLayout && figure.layout && figure.layout.width === undefined) {
        const later = (name) => (...given) => (plot.waiting ??= []).push(() => plot[name](...given));
        const { data, layout } = figure;
        return Object.assign(plot, { data, layout, on: later("on"), removeListener: later("removeListener") });
      }
      await react(plot, figure, ...rest);
      if (plot._fullLayout) for (const call of plot.waiting?.splice(0) ?? []) call();
      return plot;
    };
  },
});
