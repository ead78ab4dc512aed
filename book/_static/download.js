// A downloaded notebook's links lead back to this site, whose address only the browser knows.
document.addEventListener("click", async (event) => {
  const button = event.target.closest("a.btn-download-source-button");
  if (!button?.pathname.endsWith(".ipynb") || location.protocol === "file:") return;
  event.preventDefault();
  const relative = /(?<=\]\()\.\.?\/[^\s()]*\.html(#[^\s()]*)?(?=\))/g;
  const text = await (await fetch(button.href)).text();
  const notebook = new Blob([text.replace(relative, (link) => new URL(link, location.href).href)]);
  const download = button.pathname.split("/").at(-1);
  Object.assign(document.createElement("a"), { href: URL.createObjectURL(notebook), download }).click();
});
