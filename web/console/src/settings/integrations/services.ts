// The services that the console can install an app in.

import { GITHUB } from "./github";
import { SLACK } from "./slack";

export const SERVICES = [SLACK, GITHUB];
