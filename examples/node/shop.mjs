// A shop with one teapot in stock, on `paxpay wallet serve`. It needs `npm install standardwebhooks`.
// It keeps its orders in memory, where a real shop has its database.
import { randomUUID } from "node:crypto";
import { createServer } from "node:http";
import { text } from "node:stream/consumers";
import { Webhook } from "standardwebhooks";

const { PAXPAY_URL, PAXPAY_API_KEY, PAXPAY_WEBHOOK_SECRET, PORT } = process.env;
const webhook = new Webhook(PAXPAY_WEBHOOK_SECRET);
const orders = new Map();
let stock = 1;

async function paxpay(path, body, headers) {
  const answer = await fetch(`${PAXPAY_URL}/v1/${path}`, {
    method: "POST",
    headers: { authorization: `Bearer ${PAXPAY_API_KEY}`, "content-type": "application/json", ...headers },
    body: JSON.stringify(body),
  });
  if (!answer.ok) throw new Error((await answer.json()).error.message);
  return answer.json();
}

async function takeOrder(response) {
  const order_id = randomUUID();
  const redirect_url = `http://127.0.0.1:${PORT}/orders/${order_id}`;
  const terms = { amount: "12.50", memo: "A teapot", expires_in: 900 };
  const invoice = await paxpay("invoices", { ...terms, order_id, redirect_url });
  orders.set(order_id, "unpaid");
  response.writeHead(303, { location: invoice.checkout_url }).end();
}

// An event may come twice, so each step here can be repeated.
async function hearEvent({ type, data }) {
  if (type === "invoice.refunded") orders.set(data.order_id, "refunded");
  if (type !== "invoice.paid" && type !== "invoice.overpaid") return;
  if (orders.get(data.order_id) === "unpaid") orders.set(data.order_id, stock-- > 0 ? "shipped" : "sold out");
  if (orders.get(data.order_id) === "sold out") {
    await paxpay(`invoices/${data.id}/refunds`, {}, { "idempotency-key": "sold out" });
  }
}

createServer(async (request, response) => {
  try {
    if (request.method === "POST" && request.url === "/orders") return await takeOrder(response);
    if (request.method === "POST" && request.url === "/webhook") {
      await hearEvent(webhook.verify(await text(request), request.headers));
      return response.end();
    }
    const state = orders.get(request.url.replace("/orders/", ""));
    response.writeHead(state ? 200 : 404, { "content-type": "text/plain" }).end(state ?? "no such order");
  } catch (error) {
    console.error(error.message);
    response.writeHead(500).end();
  }
}).listen(PORT, "127.0.0.1");
