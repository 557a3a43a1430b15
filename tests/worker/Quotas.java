import java.util.List;
import java.util.Map;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.common.quota.ClientQuotaAlteration;
import org.apache.kafka.common.quota.ClientQuotaAlteration.Op;
import org.apache.kafka.common.quota.ClientQuotaEntity;

/** Sets the bytes a second that Gradewire may read and write. No Python client can. */
public class Quotas {
    public static void main(String[] arguments) throws Exception {
        var client = new ClientQuotaEntity(Map.of(ClientQuotaEntity.CLIENT_ID, "gradewire"));
        var rates = List.of(
            new Op("consumer_byte_rate", Double.valueOf(arguments[1])),
            new Op("producer_byte_rate", Double.valueOf(arguments[2])));
        try (var admin = Admin.create(Map.<String, Object>of("bootstrap.servers", arguments[0]))) {
            admin.alterClientQuotas(List.of(new ClientQuotaAlteration(client, rates))).all().get();
        }
    }
}
