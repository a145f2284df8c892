// Reads the HTML in Chromium and the Markdown with markdown-it. `run formats` writes the files to REPORTS.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { after, test } from "node:test";
import { pathToFileURL } from "node:url";

import markdownIt from "markdown-it";
import { chromium } from "playwright-core";

const { REPORTS, CHROMIUM } = process.env;
const DESK = { width: 1100, height: 900 };
const PHONE = { width: 360, height: 740 };
const args = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"];
const browser = await chromium.launch({ executablePath: CHROMIUM, args, timeout: 0 });
after(() => browser.close());

const read = (name) => readFileSync(`${REPORTS}/${name}`, "utf8");
const shown = (page, selector) => page.locator(`${selector}:visible`);

// Runs `look` on a page that may ask for nothing, say nothing and be no wider than the screen.
async function visit(name, options, look) {
  const page = await browser.newPage({ viewport: DESK, offline: true, ...options });
  const [address, incidents] = [pathToFileURL(`${REPORTS}/${name}.html`).href, []];
  page.setDefaultTimeout(120_000);
  page.on("request", (request) => request.url() === address || incidents.push(request.url()));
  for (const event of ["console", "pageerror", "dialog", "popup"]) page.on(event, (what) => incidents.push([event, what]));
  await page.goto(address);
  await look(page);
  const { width } = page.viewportSize();
  assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), width);
  await page.screenshot({ path: `${REPORTS}/${name}-${width}.png` });
  assert.deepEqual(incidents, []);
  await page.close();
}

test("the page leads with the verdict, and a crash opens to its diagram and wire log", async () => {
  await visit("server", {}, async (page) => {
    assert.match(await page.innerText("h1"), /^Failed: \d+ rules are broken$/);
    assert.equal(await shown(page, ".property").count(), 4);
    assert.equal(await shown(page, ".wire").count(), 0);
    await page.locator("#first a").first().click();
    assert.equal(await page.innerText(".result[open] summary b"), "survives.bad-json");
    assert.match(await shown(page, ".sequence .note").innerText(), /the process ended/);
    const [wire, stderr] = await shown(page, ".wire").allInnerTexts();
    assert.match(wire, /^→ .*\n← \(the process ended/s);
    assert.match(stderr, /the reference server crashed/);
  });
});

test("the filters show just the results of the report that fit, and a pass has its wire log", async () => {
  const { results } = JSON.parse(read("server.json"));
  const ids = (fits) => [...new Set(results.filter(fits).map((result) => result.id))].toSorted();
  await visit("server", { viewport: PHONE }, async (page) => {
    const listed = async () => (await shown(page, ".result summary b").allInnerTexts()).toSorted();
    for (const box of await page.locator("#filters [type=checkbox]:not([value=pass])").all()) await box.uncheck();
    assert.deepEqual(await listed(), ids((it) => it.verdict === "pass"));
    await page.selectOption("#revision", "2026-07-28");
    assert.deepEqual(await listed(), ids((it) => it.verdict === "pass" && it.revision === "2026-07-28"));
    await page.selectOption("#area", "jsonrpc");
    const fitting = ids((it) => it.verdict === "pass" && it.revision === "2026-07-28" && it.id.startsWith("jsonrpc."));
    assert.deepEqual(await listed(), fitting);
    await page.fill("#search", "jsonrpc.method.not-found");
    await shown(page, ".result summary").click();
    assert.match(await shown(page, ".wire").innerText(), /-32601/);
  });
});

test("a counterexample is drawn step by step, with no script", async () => {
  const { trace } = JSON.parse(read("model.json")).results[0];
  await visit("model", { javaScriptEnabled: false }, async (page) => {
    await page.click("#r1 summary");
    assert.deepEqual(await shown(page, ".sequence p").allInnerTexts(), trace.map((step) => step.text));
  });
});

test("several reports make a matrix, whose cells follow the revision and open the evidence", async () => {
  await visit("matrix", { colorScheme: "dark" }, async (page) => {
    const cells = page.locator("tr", { hasText: "survives.bad-json" }).locator("td");
    assert.deepEqual(await cells.allInnerTexts(), ["✕", "✓"]);
    await page.selectOption("#revision", "2025-11-25");
    assert.deepEqual(await cells.allInnerTexts(), ["✕", ""]);
    await cells.locator("a").click();
    assert.equal(await page.innerText(".result[open] summary b"), "survives.bad-json");
  });
});

for (const name of ["hostile-peer", "hostile-fields", "hostile-matrix"]) {
  test(`${name}: a peer's text stays text in the page`, async () => {
    // Without the page's policy, only the escaping is left to stop it.
    await visit(name, { viewport: PHONE, bypassCSP: true }, async (page) => {
      await page.evaluate(() => document.querySelectorAll("details").forEach((details) => (details.open = true)));
      assert.equal(await page.locator("script").count(), 1);
      assert.equal(await page.locator("img, svg, iframe, [onerror], [onfocus], a:not([href^='#'], [href^='https://modelcontextprotocol.io/'], [href^='https://www.jsonrpc.org/'])").count(), 0);
      const text = await page.innerText("body");
      assert.ok(text.includes("<img src=x onerror=alert(1)>") && !text.includes("\u202e"));
    });
  });

  test(`${name}: and in Markdown`, () => {
    const html = markdownIt({ html: true, linkify: true }).render(read(`${name}.md`));
    assert.ok(html.includes("&lt;img src=x"));
    const outsideCode = html.replaceAll(/<code[^>]*>[^<]*<\/code>/g, "");
    assert.doesNotMatch(outsideCode, /<img|<script|<svg|<h1|@someone|evil\.invalid|href="javascript/);
  });
}
