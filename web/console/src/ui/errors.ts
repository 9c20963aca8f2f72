// Reads whatever was thrown.

import { toAntiphonError } from "@antiphon/client";

export const errorMessage = (error: unknown) => toAntiphonError(error).message;
export const errorCode = (error: unknown) => toAntiphonError(error).code;
export const errorField = (error: unknown) => toAntiphonError(error).field;
