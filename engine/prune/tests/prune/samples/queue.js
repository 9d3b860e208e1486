const fs = require("fs");
const { join } = require("path");

function Queue() {
  this.items = [];
}

/** Writes the queue out. */
Queue.prototype.save = function (name) {
  fs.writeFileSync(name, this.items.join("\n"));
};

const paths = {
  of(name) {
    return join("queues", name);
  },
};

class Worker {
  #busy = false;
  #start() {
    this.#busy = true;
  }
}

describe("a queue", () => {
  it("starts empty", () => {
    const queue = new Queue();
  });
});
