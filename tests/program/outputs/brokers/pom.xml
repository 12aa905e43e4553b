<!-- Names the Kafka broker that the tests start. `.ci/run` has Maven copy its jars to target/kafka. -->
<project>
  <modelVersion>4.0.0</modelVersion>
  <groupId>nidsd</groupId>
  <artifactId>kafka-for-tests</artifactId>
  <version>1</version>
  <dependencies>
    <dependency>
      <groupId>org.apache.kafka</groupId>
      <artifactId>kafka_2.13</artifactId>
      <version>3.9.1</version>
    </dependency>
  </dependencies>
</project>
