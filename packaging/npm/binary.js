// Finds the native `tg`, which npm installs as an optional package for this system.

/** @returns {string | undefined} */
exports.find = () => {
  const suffix = process.platform === "win32" ? ".exe" : "";
  try {
    return require.resolve(`@token-guard/${process.platform}-${process.arch}/bin/tg${suffix}`);
  } catch {
    return undefined;
  }
};
