const config = require("./config");

const sessions = new Map();

function open(token, user) {
  const expiresAt = Date.now() + config.sessionMinutes * 60;
  sessions.set(token, { user, expiresAt });
}

function userOf(token) {
  const session = sessions.get(token);
  if (!session || session.expiresAt < Date.now()) return null;
  return session.user;
}

module.exports = { open, userOf };
