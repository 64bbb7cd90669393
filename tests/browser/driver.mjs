// Drives headless Chromium for tests/src/shop/browser.rs. Each line of input is a step, as the JSON of its name
// and its arguments, and gets one line of JSON in answer.
import { execFileSync } from "node:child_process";
import { createInterface } from "node:readline";
import { chromium } from "playwright-core";

const executablePath =
  process.env.PAXPAY_CHROMIUM ?? execFileSync("sh", ["-c", "command -v chromium"]).toString().trim();
const browser = await chromium.launch({ executablePath, args: ["--disable-quic"] });
const problems = [];
const requests = [];
let page;

const steps = {
  async open(url, options) {
    await page?.context().close();
    const context = await browser.newContext({ permissions: ["clipboard-read", "clipboard-write"], ...options });
    page = await context.newPage();
    page.setDefaultTimeout(90_000);
    page.on("request", (request) => requests.push(request.url()));
    page.on("pageerror", (error) => problems.push(error.message));
    page.on("dialog", (dialog) => problems.push(`a dialog: ${dialog.message()}`) && dialog.dismiss());
    page.on("console", (line) => line.text().includes("Content Security Policy") && problems.push(line.text()));
    return (await page.goto(url)).status();
  },
  see: (text) => page.getByText(text).filter({ visible: true }).first().waitFor(),
  arrive: (url) => page.waitForURL(url),
  press: (key) => page.keyboard.press(key),
  evaluate: (script) => page.evaluate(script),
  attribute: (selector, name) => page.locator(selector).getAttribute(name),
  count: (selector) => page.locator(selector).filter({ visible: true }).count(),
  photograph: (path) => page.screenshot({ path, fullPage: true }).then(() => null),
  report: () => ({ problems, requests }),
};

for await (const line of createInterface({ input: process.stdin })) {
  const [step, ...parameters] = JSON.parse(line);
  try {
    console.log(JSON.stringify({ value: await steps[step](...parameters) }));
  } catch (error) {
    console.log(JSON.stringify({ error: error.message }));
  }
}
await browser.close();
