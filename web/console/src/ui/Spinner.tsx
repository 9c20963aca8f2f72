import { LoaderCircle } from "lucide-react";
import styles from "./States.module.css";

/** Only a picture: say what is happening in words beside it. */
export function Spinner() {
  return <LoaderCircle className={styles.spinner} />;
}
