// oidc-provider on loopback. Whoever is named in the cookie `who` signs in, and consents, without a form.
// POST /test changes the people, rotates the signing key, or alters the claims of the next ID tokens.
import { createSign, generateKeyPairSync, randomUUID } from "node:crypto";
import { createServer } from "node:http";
import { pathToFileURL } from "node:url";

const { default: Provider } = await import(pathToFileURL(process.argv[2]));
const server = createServer();
await new Promise((listening) => server.listen(0, "127.0.0.1", listening));
const issuer = `http://127.0.0.1:${server.address().port}`;
const state = { people: {}, idToken: null, format: "jwt", lifetime: 600, redirect: "http://127.0.0.1/" };
let key, provider, serve;

function rotate() {
  key = { kid: randomUUID(), ...generateKeyPairSync("rsa", { modulusLength: 2048 }) };
}

function start() {
  provider = new Provider(issuer, {
    jwks: { keys: [{ ...key.privateKey.export({ format: "jwk" }), kid: key.kid }] },
    cookies: { keys: ["for the tests"] },
    clients: [
      { client_id: "checkrein", client_secret: "the-secret", redirect_uris: [state.redirect] },
      { client_id: "nightly", client_secret: "its-secret", grant_types: ["client_credentials"], response_types: [] },
    ],
    claims: { profile: ["preferred_username", "groups"], email: ["email", "email_verified"] },
    findAccount: (_, sub) => ({ accountId: sub, claims: () => ({ sub, ...state.people[sub] }) }),
    extraTokenClaims: (_, token) => state.people[token.accountId],
    pkce: { required: () => true },
    features: {
      devInteractions: { enabled: false },
      clientCredentials: { enabled: true },
      registration: { enabled: true },
      introspection: { enabled: true, allowedPolicy: () => true },
      resourceIndicators: {
        enabled: true,
        useGrantedResource: () => true,
        getResourceServerInfo: (_, audience) => ({ audience, scope: "profile", accessTokenFormat: state.format }),
      },
    },
    ttl: { AccessToken: () => state.lifetime },
  });
  provider.use(async (context, next) => {
    await next();
    if (state.idToken && context.body?.id_token) context.body.id_token = altered(context.body.id_token);
  });
  serve = provider.callback();
}

function altered(token) {
  const [header, payload] = token.split(".");
  const claims = { ...JSON.parse(Buffer.from(payload, "base64url")), ...state.idToken };
  const signed = `${header}.${Buffer.from(JSON.stringify(claims)).toString("base64url")}`;
  const signer = claims.unknownKey ? generateKeyPairSync("rsa", { modulusLength: 2048 }) : key;
  return `${signed}.${createSign("sha256").update(signed).sign(signer.privateKey, "base64url")}`;
}

async function consent(request, response) {
  const { params } = await provider.interactionDetails(request, response);
  const accountId = /\bwho=(\w+)/.exec(request.headers.cookie)?.[1];
  if (!accountId) return provider.interactionFinished(request, response, { error: "access_denied" });
  const grant = new provider.Grant({ accountId, clientId: params.client_id });
  grant.addOIDCScope(params.scope);
  if (params.resource) grant.addResourceScope(params.resource, "profile");
  const result = { login: { accountId }, consent: { grantId: await grant.save() } };
  return provider.interactionFinished(request, response, result);
}

server.on("request", async (request, response) => {
  if (request.url.startsWith("/interaction/")) return consent(request, response);
  if (request.url !== "/test") return serve(request, response);
  const asked = JSON.parse(Buffer.concat(await request.toArray()));
  Object.assign(state, asked);
  if (asked.rotate) rotate();
  if (asked.rotate || asked.redirect) start();
  response.end();
});
rotate();
start();
console.log(issuer);
