// Configures oidc-provider, a certified OpenID provider: node provider.mjs PORT CLIENT-AS-JSON
// Its login form takes an account's claims as JSON and asks for no password, so it listens on loopback only.
import { generateKeyPairSync, randomUUID } from "node:crypto";
import { text } from "node:stream/consumers";
import Provider from "oidc-provider";

const port = Number(process.argv[2]);
const accounts = new Map();
const signingKey = generateKeyPairSync("rsa", { modulusLength: 2048 }).privateKey.export({ format: "jwk" });
const page = (body) => `<!doctype html><link rel="icon" href="data:,">${body}`;

const provider = new Provider(`http://localhost:${port}`, {
  clients: [JSON.parse(process.argv[3])],
  jwks: { keys: [signingKey] },
  cookies: { keys: [randomUUID()] },
  claims: { email: ["email", "email_verified"], profile: ["name"] },
  // In the ID token, as Google, Entra ID and Keycloak send them.
  conformIdTokenClaims: false,
  findAccount: (_, id) => ({ accountId: id, claims: () => ({ ...accounts.get(id), sub: id }) }),
  ttl: { AccessToken: 600, Grant: 3600, IdToken: 600, Interaction: 600, Session: 3600 },
  features: {
    // The built-in pages load fonts from the internet.
    devInteractions: { enabled: false },
    rpInitiatedLogout: {
      logoutSource: (context, form) => {
        context.body = page(`${form}<button form="op.logoutForm" name="logout" value="yes">End session</button>`);
      },
    },
  },
  renderError: (context, error) => {
    context.body = error;
  },
});

provider.use(async (context, next) => {
  if (!context.path.startsWith("/interaction/")) return next();
  if (context.method === "GET") {
    context.body = page(
      `<form method="post"><input name="claims" aria-label="Claims">
       <button>Continue</button><button name="cancel" value="yes">Cancel</button></form>`,
    );
    return;
  }
  const form = new URLSearchParams(await text(context.req));
  const result = form.has("cancel") ? { error: "access_denied" } : await logIn(context, form.get("claims"));
  context.status = 303;
  context.redirect(await provider.interactionResult(context.req, context.res, result));
});

async function logIn(context, claims) {
  const { params } = await provider.interactionDetails(context.req, context.res);
  const account = JSON.parse(claims);
  const accountId = account.sub ?? account.email?.toLowerCase() ?? randomUUID();
  accounts.set(accountId, account);
  const grant = new provider.Grant({ accountId, clientId: params.client_id });
  grant.addOIDCScope(params.scope);
  return { login: { accountId }, consent: { grantId: await grant.save() } };
}

provider.listen(port, "127.0.0.1");
