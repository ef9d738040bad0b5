module.exports = {
  cookieName: "sid",
  sessionMinutes: 30,
};
