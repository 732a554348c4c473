<?xml version="1.0" encoding="UTF-8"?>
<!-- Resolves Pinot's jars and nothing else: the Makefile compiles the sources with javac. -->
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <groupId>tablewire</groupId>
  <artifactId>interop</artifactId>
  <version>0</version>
  <packaging>pom</packaging>

  <properties>
    <pinot.version>1.5.1</pinot.version>
  </properties>

  <!-- The versions that Pinot ships with. Maven's own choice mixes Jackson releases that do not fit. -->
  <dependencyManagement>
    <dependencies>
      <dependency>
        <groupId>org.apache.pinot</groupId>
        <artifactId>pinot</artifactId>
        <version>${pinot.version}</version>
        <type>pom</type>
        <scope>import</scope>
      </dependency>
    </dependencies>
  </dependencyManagement>

  <dependencies>
    <dependency>
      <groupId>org.apache.pinot</groupId>
      <artifactId>pinot-core</artifactId>
      <version>${pinot.version}</version>
    </dependency>
  </dependencies>
</project>
