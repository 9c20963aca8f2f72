// The channels or repositories that a trigger watches.

import { RefreshCw } from "lucide-react";
import { useQuery, useViewer } from "../../data";
import { Field, IconButton } from "../../ui";
import { Chosen, nameIn } from "./Chosen";
import { TriggerPlacesDocument } from "./integration.generated";

interface Props {
  installationId: string;
  value: string[];
}

/** The service itself is asked, so an answer is kept for a while. */
function usePlaces(installationId: string) {
  const { can } = useViewer();
  const enabled = can("agents:manage") || can("connectors:manage");
  const { data, error, refetch, isFetching } = useQuery(
    TriggerPlacesDocument,
    { installationId },
    { enabled, staleTime: 300_000 },
  );
  const places = data?.installationPlaces.map((place) => ({
    ...place,
    detail: place.private ? "Private" : "",
  }));
  return { data: places, error, refetch, isFetching, enabled };
}

export function PlaceNames({ installationId, value }: Props) {
  const { data } = usePlaces(installationId);
  return value.map((id) => nameIn(data, id)).join(", ");
}

export function PlacesField({
  installationId,
  label,
  hint,
  ...chosen
}: Props & { label: string; hint: string; onValue: (ids: string[]) => void }) {
  const places = usePlaces(installationId);
  const noun = label.toLowerCase();
  return (
    <Field
      label={label}
      name="settings.places"
      error={places.error?.message}
      hint={places.enabled ? hint : `Whoever can switch the trigger on can choose its ${noun}.`}
    >
      {places.enabled ? (
        <Chosen noun={noun} choices={places} {...chosen}>
          <IconButton
            size="sm"
            label={`Refresh the ${noun}`}
            icon={<RefreshCw />}
            loading={places.isFetching}
            onClick={() => void places.refetch()}
          />
        </Chosen>
      ) : (
        chosen.value.join(", ") || "All"
      )}
    </Field>
  );
}
