// Reloads an error page once its address answers. A plain refresh would stop for good at the browser's own
// error page if the server were away at that moment.

const seconds = Number(document.querySelector("[data-retry-seconds]").dataset.retrySeconds);

setInterval(async () => {
  try {
    const answer = await fetch(location.href, { method: "HEAD", signal: AbortSignal.timeout(seconds * 1000) });
    if (answer.ok) location.reload();
  } catch (error) {
    console.debug("The server is away", error);
  }
}, seconds * 1000);
