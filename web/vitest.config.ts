// Unit tests sit beside the code. Those that need a server or a browser are run by pytest.
import { defineConfig } from "vitest/config";

export default defineConfig({
  test: { include: ["{client,console,widget}/src/**/*.test.{ts,tsx}"] },
});
