import com.fasterxml.jackson.annotation.JsonAutoDetect.Visibility;
import com.fasterxml.jackson.annotation.PropertyAccessor;
import com.fasterxml.jackson.databind.DeserializationFeature;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.PropertyNamingStrategies;
import com.sun.net.httpserver.HttpExchange;
import com.sun.net.httpserver.HttpServer;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.util.HashMap;
import java.util.Map;
import java.util.concurrent.Executors;
import org.apache.iceberg.catalog.Namespace;
import org.apache.iceberg.catalog.TableIdentifier;
import org.apache.iceberg.jdbc.JdbcCatalog;
import org.apache.iceberg.rest.CatalogHandlers;
import org.apache.iceberg.rest.RESTCatalogProperties.SnapshotMode;
import org.apache.iceberg.rest.RESTResponse;
import org.apache.iceberg.rest.RESTSerializers;
import org.apache.iceberg.rest.RESTUtil;
import org.apache.iceberg.rest.requests.CreateNamespaceRequest;
import org.apache.iceberg.rest.requests.CreateTableRequest;
import org.apache.iceberg.rest.requests.RegisterTableRequest;
import org.apache.iceberg.rest.requests.RenameTableRequest;
import org.apache.iceberg.rest.requests.UpdateTableRequest;
import org.apache.iceberg.rest.responses.ConfigResponse;
import org.apache.iceberg.rest.responses.ErrorResponse;

/** Serves a JDBC catalog through Iceberg's own REST handlers. Arguments: PORT KEY=VALUE... */
final class RestCatalog {
  private final ObjectMapper json = new ObjectMapper();
  private final JdbcCatalog catalog = new JdbcCatalog(Stores::open, null, true);

  private RestCatalog(Map<String, String> properties) {
    json.setVisibility(PropertyAccessor.FIELD, Visibility.ANY);
    json.configure(DeserializationFeature.FAIL_ON_UNKNOWN_PROPERTIES, false);
    json.setPropertyNamingStrategy(new PropertyNamingStrategies.KebabCaseStrategy());
    RESTSerializers.registerAll(json);
    catalog.initialize("berglift", properties);
  }

  public static void main(String[] args) throws IOException {
    // SQLite has one writer, and nothing here has to outlive the machine.
    var properties = new HashMap<>(Map.of("clients", "1", "jdbc.synchronous", "OFF"));
    for (int i = 1; i < args.length; i++) {
      String[] pair = args[i].split("=", 2);
      properties.put(pair[0], pair[1]);
    }
    var service = new RestCatalog(properties);
    System.setProperty("sun.net.httpserver.nodelay", "true");
    var server = HttpServer.create(new InetSocketAddress("127.0.0.1", Integer.parseInt(args[0])), 0);
    server.createContext("/v1/", service::serve);
    server.setExecutor(Executors.newCachedThreadPool());
    server.start();
  }

  private void serve(HttpExchange exchange) throws IOException {
    try (exchange) {
      try {
        RESTResponse response = route(exchange);
        reply(exchange, response == null ? 204 : 200, response);
      } catch (IOException | RuntimeException | LinkageError e) {
        String type = e.getClass().getSimpleName();
        var error = ErrorResponse.builder().responseCode(status(type)).withType(type);
        reply(exchange, status(type), error.withMessage(String.valueOf(e.getMessage())).build());
      }
    }
  }

  private static int status(String exception) {
    return switch (exception) {
      case "IllegalArgumentException", "ValidationException" -> 400;
      case "NoSuchNamespaceException", "NoSuchTableException", "NotFoundException" -> 404;
      case "UnsupportedOperationException" -> 406;
      case "AlreadyExistsException", "CommitFailedException", "NamespaceNotEmptyException" -> 409;
      default -> 500;
    };
  }

  private void reply(HttpExchange exchange, int status, RESTResponse response) throws IOException {
    if (response == null || exchange.getRequestMethod().equals("HEAD")) {
      exchange.sendResponseHeaders(status, -1);
      return;
    }
    byte[] body = json.writeValueAsBytes(response);
    exchange.getResponseHeaders().set("Content-Type", "application/json");
    exchange.sendResponseHeaders(status, body.length);
    exchange.getResponseBody().write(body);
  }

  /** Returns null where the answer has no body. */
  private RESTResponse route(HttpExchange exchange) throws IOException {
    String[] path = exchange.getRequestURI().getRawPath().substring("/v1/".length()).split("/");
    Namespace namespace = null;
    TableIdentifier table = null;
    if (path.length > 1 && path[0].equals("namespaces")) {
      namespace = Namespace.of(RESTUtil.decodeString(path[1]).split("\u001f"));
      path[1] = "*";
    }
    if (path.length > 3) {
      table = TableIdentifier.of(namespace, RESTUtil.decodeString(path[3]));
      path[3] = "*";
    }
    String route = exchange.getRequestMethod() + " " + String.join("/", path);
    return table == null ? aboutCatalog(route, namespace, exchange) : aboutTable(route, table, exchange);
  }

  private RESTResponse aboutCatalog(String route, Namespace namespace, HttpExchange exchange) throws IOException {
    return switch (route) {
      case "GET config" -> ConfigResponse.builder().build();
      case "GET namespaces" -> CatalogHandlers.listNamespaces(catalog, parent(exchange));
      case "POST namespaces" -> CatalogHandlers.createNamespace(catalog, read(exchange, CreateNamespaceRequest.class));
      case "GET namespaces/*", "HEAD namespaces/*" -> CatalogHandlers.loadNamespace(catalog, namespace);
      case "DELETE namespaces/*" -> run(() -> CatalogHandlers.dropNamespace(catalog, namespace));
      case "GET namespaces/*/tables" -> CatalogHandlers.listTables(catalog, namespace);
      case "POST namespaces/*/tables" -> create(namespace, read(exchange, CreateTableRequest.class));
      case "POST namespaces/*/register" ->
          CatalogHandlers.registerTable(catalog, namespace, read(exchange, RegisterTableRequest.class));
      case "POST tables/rename" -> {
        var request = read(exchange, RenameTableRequest.class);
        yield run(() -> CatalogHandlers.renameTable(catalog, request));
      }
      default -> throw new UnsupportedOperationException(route);
    };
  }

  private RESTResponse aboutTable(String route, TableIdentifier table, HttpExchange exchange) throws IOException {
    return switch (route) {
      case "GET namespaces/*/tables/*", "HEAD namespaces/*/tables/*" ->
          CatalogHandlers.loadTable(catalog, table, SnapshotMode.ALL);
      case "POST namespaces/*/tables/*" ->
          CatalogHandlers.updateTable(catalog, table, read(exchange, UpdateTableRequest.class));
      case "DELETE namespaces/*/tables/*" -> run(() -> CatalogHandlers.dropTable(catalog, table));
      case "POST namespaces/*/tables/*/metrics" -> null;
      default -> throw new UnsupportedOperationException(route);
    };
  }

  private RESTResponse create(Namespace namespace, CreateTableRequest request) {
    return request.stageCreate()
        ? CatalogHandlers.stageTableCreate(catalog, namespace, request)
        : CatalogHandlers.createTable(catalog, namespace, request);
  }

  private static Namespace parent(HttpExchange exchange) {
    for (String pair : String.valueOf(exchange.getRequestURI().getQuery()).split("&")) {
      if (pair.startsWith("parent=")) {
        return Namespace.of(pair.substring("parent=".length()).split("\u001f"));
      }
    }
    return Namespace.empty();
  }

  private <T> T read(HttpExchange exchange, Class<T> type) throws IOException {
    return json.readValue(exchange.getRequestBody(), type);
  }

  private static RESTResponse run(Runnable action) {
    action.run();
    return null;
  }
}
