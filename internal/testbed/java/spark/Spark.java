import com.fasterxml.jackson.databind.DeserializationFeature;
import com.fasterxml.jackson.databind.ObjectMapper;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.io.PrintStream;
import java.io.PrintWriter;
import java.io.StringWriter;
import java.nio.charset.StandardCharsets;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.stream.IntStream;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;

/** Answers each line of JSON on stdin with one on stdout. spark.go defines both. */
final class Spark {
  record Catalog(String catalog, Map<String, String> properties) {}

  record Request(Catalog table, String sql) {}

  record Response(List<List<String>> result, String error) {}

  private final SparkSession root = SparkSession.builder().getOrCreate();
  // A JDBC catalog is found by its name, so each needs a scope where it is "berglift".
  private final Map<Catalog, SparkSession> scopes = new HashMap<>();

  private Spark() {}

  public static void main(String[] args) throws IOException {
    PrintStream out = System.out;
    System.setOut(System.err);
    var in = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
    var json = new ObjectMapper().configure(DeserializationFeature.FAIL_ON_UNKNOWN_PROPERTIES, false);
    var spark = new Spark();
    out.println("{}");
    for (String line = in.readLine(); line != null; line = in.readLine()) {
      out.write(json.writeValueAsBytes(spark.respond(json.readValue(line, Request.class))));
      out.println();
    }
    System.exit(0);
  }

  private Response respond(Request request) {
    try {
      var rows = scopes.computeIfAbsent(request.table(), this::open).sql(request.sql()).collectAsList();
      return new Response(rows.stream().map(Spark::cells).toList(), null);
    } catch (Exception | LinkageError e) {
      var trace = new StringWriter();
      e.printStackTrace(new PrintWriter(trace));
      return new Response(null, trace.toString());
    }
  }

  private static List<String> cells(Row row) {
    return IntStream.range(0, row.length()).mapToObj(i -> Objects.toString(row.get(i), "NULL")).toList();
  }

  private SparkSession open(Catalog catalog) {
    var properties = new HashMap<>(Objects.requireNonNullElse(catalog.properties(), Map.of()));
    properties.put("cache-enabled", "false");
    if (catalog.catalog().startsWith("http")) {
      properties.putAll(Map.of("type", "rest", "uri", catalog.catalog()));
    } else {
      properties.putAll(Map.of("type", "jdbc", "uri", "jdbc:sqlite:" + catalog.catalog(), "jdbc.busy_timeout", "30000"));
      properties.put("warehouse", catalog.catalog() + ".warehouse");
    }
    SparkSession scope = root.newSession();
    scope.conf().set("spark.sql.catalog.berglift", "org.apache.iceberg.spark.SparkCatalog");
    properties.forEach((key, value) -> scope.conf().set("spark.sql.catalog.berglift." + key, value));
    scope.conf().set("spark.sql.defaultCatalog", "berglift");
    return scope;
  }
}
